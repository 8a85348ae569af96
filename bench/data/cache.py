"""The download cache. A file is handed out only after its checksum has matched the registry."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from bench.console import progress
from bench.errors import UnavailableError
from bench.files import sha256

RETRIES = 2
TIMEOUT_S = (3, 30)
"""To connect, and between bytes. The first is short so that a machine with no network gives up quickly."""


class Remote(NamedTuple):
    sha256: str
    url: str


@cache
def registry() -> dict[str, Remote]:
    lines = Path(__file__).with_name("registry.txt").read_text().splitlines()
    return {name: Remote(digest, url) for name, digest, url in map(str.split, lines)}


def cache_folder() -> Path:
    return Path(os.environ.get("SISR_DATA") or user_cache_path("sisr-bench")).expanduser()


def fetch(names: Sequence[str]) -> list[Path]:
    """The paths of these registry files, downloading those that are missing or corrupt."""
    paths = {name: cache_folder() / name for name in names}
    wanted = [
        name for name, path in paths.items() if not path.is_file() or sha256(path) != registry()[name].sha256
    ]
    if wanted:
        # `map` cancels the downloads not yet started when one fails.
        with progress("Downloading", len(wanted)) as advance, ThreadPoolExecutor(8) as pool:
            _download(wanted[0])
            advance(wanted[0])
            for name in pool.map(_download, wanted[1:]):
                advance(name)
    return list(paths.values())


def _download(name: str) -> str:
    import pooch
    from requests import HTTPError, RequestException

    remote, path = registry()[name], cache_folder() / name
    state = "is corrupt" if path.exists() else "is not in the cache"
    pooch.get_logger().setLevel("ERROR")
    store = pooch.Pooch(cache_folder(), "", {name: remote.sha256}, {name: remote.url}, RETRIES)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        store.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_S, chunk_size=2**16))
    except HTTPError as error:
        cause = str(error)
    except RequestException:
        cause = f"the connection to {remote.url} failed or was cut off"
    except ValueError:
        cause = f"{remote.url} sent bytes with the wrong checksum"
    except OSError as error:
        cause = f"the cache cannot be written ({error.strerror}); point SISR_DATA elsewhere"
    else:
        return name
    raise UnavailableError(f"{path} {state}, and {cause}")
