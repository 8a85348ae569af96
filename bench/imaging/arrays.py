"""Taking arrays and tensors alike without importing torch, and walking through them in strips."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.errors import InputError

STRIP_VALUES = 1 << 15  # float64 temporaries of this size stay in the processor's cache


def is_tensor(image: Any) -> bool:
    return hasattr(image, "detach")


def as_array(image: Any) -> np.ndarray:
    """The values of an array or tensor, in their own type and uncopied where NumPy allows."""
    if is_tensor(image):
        image = image.detach().cpu()
        if image.is_floating_point() and image.element_size() < 4:  # NumPy has no bfloat16
            image = image.float()
        image = image.numpy()
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise InputError(f"an image must hold real numbers, not {array.dtype}")
    return array


def spans(length: int, size: int) -> Iterator[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def strips(array: np.ndarray) -> Iterator[slice]:
    """Slices of the first axis, each of about `STRIP_VALUES` values."""
    return spans(len(array), max(1, STRIP_VALUES * len(array) // max(1, array.size)))
