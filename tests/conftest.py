import os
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
