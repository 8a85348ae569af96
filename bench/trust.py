"""Which import strings a weights file may make us import: those that this user has trained with.

A run's folder names the code of its network. One that somebody sent must not get that code run.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path


def _marker(reference: str) -> Path:
    return user_state_path("sisr-bench") / "trusted" / sha256(reference.encode()).hexdigest()


def trust(reference: str) -> None:
    with suppress(OSError):  # Without a writable home, the network is named again with --weights.
        _marker(reference).parent.mkdir(parents=True, exist_ok=True)
        _marker(reference).touch()


def is_trusted(reference: str) -> bool:
    return _marker(reference).exists()
