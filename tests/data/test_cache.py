import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.data import cache
from bench.errors import UnavailableError

CONTENT = bytes(range(256)) * 400


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `Set/a.png`. Each request takes the next fault from `server.faults`, if there is one."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            fault = httpd.faults.pop(0) if httpd.faults else None
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write({"cut": CONTENT[:999], "wrong": CONTENT[::-1]}.get(fault, CONTENT))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.faults, httpd.requests = [], 0
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        remote = cache.Remote(hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{httpd.server_port}/a")
        monkeypatch.setattr(cache, "registry", lambda: {"Set/a.png": remote, "Set/b.png": remote})
        monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
        monkeypatch.setenv("SISR_DATA", str(tmp_path))
        yield httpd
        httpd.shutdown()


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert [path.read_bytes() for path in cache.fetch(["Set/a.png", "Set/b.png"])] == [CONTENT] * 2
    assert server.requests == 2


@pytest.mark.parametrize("fault", ["cut", "wrong", "missing"])
def test_a_passing_fault_is_retried(server, fault):
    server.faults = [fault] * cache.RETRIES
    assert cache.fetch(["Set/a.png"])[0].read_bytes() == CONTENT


@pytest.mark.parametrize(("fault", "cause"), [("cut", "cut off"), ("wrong", "checksum"), ("missing", "404")])
def test_a_lasting_fault_is_named_and_leaves_nothing(server, tmp_path, fault, cause):
    server.faults = [fault] * 9
    with pytest.raises(UnavailableError, match=f"a.png is not in the cache.*{cause}"):
        cache.fetch(["Set/a.png"])
    assert not list((tmp_path / "Set").iterdir())


def test_a_corrupt_file_is_replaced_or_refused(server):
    (path,) = cache.fetch(["Set/a.png"])
    path.write_bytes(CONTENT[:-1])
    server.faults = ["missing"] * (cache.RETRIES + 1)
    with pytest.raises(UnavailableError, match="is corrupt"):
        cache.fetch(["Set/a.png"])
    assert cache.fetch(["Set/a.png"])[0].read_bytes() == CONTENT


def test_several_runs_share_one_cache(server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: cache.fetch(["Set/a.png"])[0].read_bytes(), range(4)))
    assert found == [CONTENT] * 4
    assert [path.name for path in (tmp_path / "Set").iterdir()] == ["a.png"]


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "Set").write_text("in the way")
    with pytest.raises(UnavailableError, match="cannot be written"):
        cache.fetch(["Set/a.png"])
