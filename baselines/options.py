"""Checks on the options of networks and recipes."""

import math
from collections.abc import Collection

from bench.errors import InputError


def check_counts(minimum: int = 1, **options: int) -> None:
    for name, value in options.items():
        if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
            raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def check_weights(**options: float) -> None:
    for name, value in options.items():
        if not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise InputError(f"{name} must be a finite number of at least 0, not {value!r}")


def check_switches(**options: bool) -> None:
    for name, value in options.items():
        if value not in (False, True):
            raise InputError(f"{name} must be true or false, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
