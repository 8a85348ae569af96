"""The errors that a user can act on. The command line prints each as one line and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the file and the cause."""


class UnavailableError(InputError):
    """A data set or weights file is not in the cache and could not be downloaded."""


class DivergedError(InputError):
    """Training stopped because a loss or a weight was no longer finite."""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name the file in errors that arise where only its pixels are known."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error}") from error.__cause__
