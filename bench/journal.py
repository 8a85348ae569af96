"""Finished pieces of a long measurement, so that a killed run resumes at the image where it stopped."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from bench import distributed
from bench.files import exclusive, writing


class Journal:
    """Values by a key that covers everything they depend on. Without a folder it only remembers."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.entries: dict[str, Any] = {}
        for path in sorted(folder.glob("*.jsonl")) if folder else ():
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):  # A kill can tear a line; that image is measured again.
                    key, value = json.loads(line)
                    self.entries[key] = value

    @staticmethod
    def key(*parts: object) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def add(self, key: str, value: Any) -> None:
        self.entries[key] = value
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            path = self.folder / f"rank{distributed.rank()}.jsonl"
            with writing(path), path.open("a") as file:
                file.write("\n" + json.dumps([key, value]))

    def share(self) -> None:
        """Give every rank what any rank has."""
        for entries in distributed.gather(self.entries):
            self.entries.update(entries)


@contextmanager
def resumable(out: Path | None, job: object) -> Iterator[Journal]:
    """Hold `out` for one job. Its journal goes when it succeeds, so the same command then measures afresh."""
    if out is None:
        yield Journal()
        return
    folder, first = out / ".unfinished" / Journal.key(job)[:16], distributed.rank() == 0
    with exclusive(out) if first else nullcontext():
        yield Journal(folder)
        if first:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                folder.parent.rmdir()
