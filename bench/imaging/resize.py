"""MATLAB's bicubic `imresize`, with which the field makes its low-resolution images."""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from bench.errors import InputError
from bench.imaging.arrays import as_array, is_tensor, spans
from bench.imaging.color import quantize

Edges = Literal["symmetric", "replicate"]

_BLOCK = 32  # samples that one block of the banded matrix advances by, on its coarser side at most


class _Block(NamedTuple):
    """A dense piece of the banded matrix that resizes one axis."""

    outputs: slice
    inputs: slice
    weights: np.ndarray


def imresize(image: Any, scale: float, *, edges: Edges = "symmetric") -> Any:
    """Resize by `scale` with a cubic kernel (a = -0.5), widened when shrinking; height first, then width.

    A side of n becomes ceil(n * scale). An array is H×W or H×W×C. uint8 and uint16 keep their type and
    are rounded after each pass, as in MATLAB; anything else gives float64, neither rounded nor clipped.

    A tensor is laid out as torch's are, ...×H×W, and comes back with its own type (float64 for signed
    integers) on its own device. It carries no gradient: use `resize_matrix` for that.
    """
    array, tensor = as_array(image), is_tensor(image)
    if array.size == 0 or array.ndim < 2 or (array.ndim > 3 and not tensor):
        raise InputError(f"cannot resize shape {array.shape}: expected H×W or H×W×C (a tensor: ...×H×W)")
    dtype = array.dtype if array.dtype in (np.uint8, np.uint16) else np.dtype(np.float64)
    channels_last = array.ndim == 3 and not tensor
    planes = np.moveaxis(array, 2, 0) if channels_last else array
    *channels, height, width = planes.shape
    down, across = _blocks(height, scale, edges), _blocks(width, scale, edges)
    size = down[-1].outputs.stop, across[-1].outputs.stop

    result = np.empty((*size, *channels) if channels_last else (*channels, *size), dtype)
    resized = np.moveaxis(result, 2, 0) if channels_last else result
    halfway = np.empty((size[0], width), dtype)
    for channel in np.ndindex(*channels):
        _resize_rows(planes[channel], down, halfway)
        _resize_rows(halfway.T, across, resized[channel].T)
    if not tensor:
        return result
    return (image if image.is_floating_point() or dtype.kind == "u" else image.double()).new_tensor(result)


def resize_matrix(length: int, scale: float, edges: Edges = "symmetric") -> np.ndarray:
    """`imresize` along one axis as a dense float64 matrix M, (out, in): a patch P becomes M @ P @ M.T."""
    blocks = _blocks(length, scale, edges)
    matrix = np.zeros((blocks[-1].outputs.stop, length))
    for outputs, inputs, weights in blocks:
        matrix[outputs, inputs] = weights
    return matrix


def modcrop(image: np.ndarray, scale: int) -> np.ndarray:
    """A view without the bottom rows and right columns that keep a side from being a multiple of `scale`."""
    if scale < 1:
        raise InputError(f"the scale must be at least 1, not {scale}")
    height, width = image.shape[:2]
    return image[: height - height % scale, : width - width % scale]


def _resize_rows(source: np.ndarray, blocks: tuple[_Block, ...], target: np.ndarray) -> None:
    # Keeping each product in the target's memory order spares a transposing copy.
    order: Literal["C", "F"] = "F" if target.strides[0] < target.strides[1] else "C"
    for outputs, inputs, weights in blocks:
        rows = np.empty(target[outputs].shape, order=order)
        np.matmul(weights, source[inputs].astype(np.float64), out=rows)
        target[outputs] = quantize(rows, target.dtype.type) if target.dtype.kind == "u" else rows


@lru_cache(maxsize=32)
def _blocks(length: int, scale: float, edges: Edges) -> tuple[_Block, ...]:
    indices, weights = _taps(length, scale, edges)
    blocks = []
    for outputs in spans(len(indices), math.ceil(_BLOCK * min(2, max(scale, 0.25)))):
        used = indices[outputs]
        first, last = used.min(), used.max()
        dense = np.zeros((len(used), last - first + 1))
        np.add.at(dense, (np.arange(len(used))[:, None], used - first), weights[outputs])
        blocks.append(_Block(outputs, slice(first, last + 1), dense))
    return tuple(blocks)


def _taps(length: int, scale: float, edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """For each output sample, the input samples that it draws on and their weights."""
    if not 0 < scale < math.inf:
        raise InputError(f"the scale must be a positive number, not {scale}")
    if edges not in ("symmetric", "replicate"):
        raise InputError(f"edges must be 'symmetric' or 'replicate', not {edges!r}")
    if length < 1:
        raise InputError(f"cannot resize a side of {length} pixels")
    count = max(1, math.ceil(length * scale - 1e-9))  # 50 * 1.1 is 55.00000000000001
    stretch = max(1, 1 / scale)
    centres = (np.arange(count)[:, None] + 0.5) / scale - 0.5
    indices = np.floor(centres - 2 * stretch).astype(np.intp) + np.arange(1, math.ceil(4 * stretch) + 1)
    weights = _cubic((centres - indices) / stretch)
    weights /= weights.sum(axis=1, keepdims=True)
    if edges == "replicate":
        return indices.clip(0, length - 1), weights
    indices %= 2 * length
    return np.minimum(indices, 2 * length - 1 - indices), weights


def _cubic(offset: np.ndarray) -> np.ndarray:
    """Keys' (1981) kernel with a = -0.5."""
    x = np.abs(offset)
    return np.select([x <= 1, x < 2], [(1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2])
