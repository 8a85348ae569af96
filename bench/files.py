"""Writing that never leaves half a file, and never two writers in one folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path

from bench.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in an error such as a full disk, which the system reports without a file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """Write each file beside its path, and only then rename them, so that a full disk changes none."""
    temporary = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    for path in contents:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        for path, content in contents.items():
            with writing(path), temporary[path].open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, part in temporary.items():
            with writing(path):
                part.replace(path)
    finally:
        for part in temporary.values():
            part.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    write_together({path: content})


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it against other runs. The lock dies with the process."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder}: another run is writing to this folder") from None
    with held:
        yield


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
