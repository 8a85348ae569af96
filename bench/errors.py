"""The errors that a user can act on. The command line prints each as one line and exits with 2."""


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the file and the cause."""


class UnavailableError(InputError):
    """A data set or weights file is not in the cache and could not be downloaded."""
