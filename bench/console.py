"""Progress and warnings, on standard error. Under `torchrun` only the first rank speaks."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

LOG_INTERVAL_S = 30


def _silent() -> bool:
    return os.environ.get("RANK", "0") != "0"


def say(message: str) -> None:
    if not _silent():
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Yield a function to call, with a short status, after each unit of work.

    A terminal gets a bar, and a log file an occasional line.
    """
    if sys.stderr.isatty() and not _silent():
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.fields[status]}", markup=False),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total, completed=done, status="")
            yield lambda status: bar.update(task, advance=1, status=status)
        return

    last = monotonic()

    def advance(status: str) -> None:
        nonlocal done, last
        done += 1
        if monotonic() - last > LOG_INTERVAL_S:
            last = monotonic()
            say(f"{label} {done}/{total} {status}")

    yield advance
