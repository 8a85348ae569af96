import os
import socket
from pathlib import Path

import pytest


def _folder(variable):
    if not Path(os.environ.get(variable, "/nonexistent")).is_dir():
        pytest.skip(f"{variable} does not name a folder")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def data_dir():
    """A full download cache."""
    return _folder("SISR_DATA")


@pytest.fixture(scope="session")
def reference_dir():
    """Reference scores and pictures that the project may not redistribute."""
    return _folder("SISR_REFERENCE")


@pytest.fixture(scope="session", autouse=True)
def _no_network():
    """Send every download to a port of our own that refuses it. Test servers on loopback are exempt."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1")
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of four small photographs."""
    from PIL import Image
    from skimage import data

    folder = tmp_path_factory.mktemp("photos")
    for name in ("astronaut", "chelsea", "coffee", "camera"):
        Image.fromarray(getattr(data, name)()[100:197, 180:290]).save(folder / f"{name}.png")
    return folder


@pytest.fixture
def sisr(capsys):
    """Run the command line in this process, and return its status, output and error text."""
    from bench.cli import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
