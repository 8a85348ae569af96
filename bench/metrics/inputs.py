"""What every metric asks of its two images."""

from typing import Any

import numpy as np

from bench.errors import InputError
from bench.imaging.arrays import as_array


class Undefined(InputError):
    """The images are valid, but this metric has no value for them. The message is the reason."""


def checked(image: Any, role: str, *, colour: bool = True) -> np.ndarray:
    """An H×W (or, with `colour`, H×W×3) array of finite values."""
    array = as_array(image)
    if array.size == 0 or not (array.ndim == 2 or (colour and array.shape[2:] == (3,))):
        raise InputError(f"the {role} image has shape {array.shape}; expected H×W{' or H×W×3' * colour}")
    if array.dtype.kind == "f" and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        raise InputError(f"the {role} image holds NaN or infinite values")
    return array


def checked_partner(reference: np.ndarray, distorted: Any, *, colour: bool = True) -> np.ndarray:
    array = checked(distorted, "distorted", colour=colour)
    if array.shape != reference.shape:
        raise InputError(f"the images differ in shape: reference {reference.shape}, distorted {array.shape}")
    return array


def checked_pair(reference: Any, distorted: Any, *, colour: bool = True) -> tuple[np.ndarray, np.ndarray]:
    array = checked(reference, "reference", colour=colour)
    return array, checked_partner(array, distorted, colour=colour)


def require_side(image: np.ndarray, side: int, title: str) -> None:
    height, width = image.shape[:2]
    if min(height, width) < side:
        raise Undefined(f"too small for {title}, which needs {side}x{side} pixels and got {width}x{height}")
