"""Float64 filtering as products with small banded matrices, which BLAS runs far faster than a tap loop.

A filter cross-correlates at every `step`-th place where its square kernel lies wholly inside the image.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

_BLOCK = 8  # outputs per product: more would multiply more zeros, fewer would starve BLAS


class SeparableFilter:
    """The same taps down and across, for float64 arrays shaped H×W or N×H×W."""

    def __init__(self, taps: np.ndarray, step: int = 1) -> None:
        self.size, self.step = len(taps), step
        self._band = _band(taps, step)

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        *batch, height, width = planes.shape
        rows, columns = ((side - self.size) // self.step + 1 for side in (height, width))
        halfway, result = np.empty((*batch, rows, width)), np.empty((*batch, rows, columns))
        _slide(self._band, self.step, planes, halfway)
        _slide(self._band, self.step, halfway.reshape(-1, width).T, result.reshape(-1, columns).T)
        return result


class SymmetricFilter:
    """A kernel of odd size whose right half mirrors its left, or minus its left, for an H×W float64 array."""

    def __init__(self, kernel: np.ndarray, step: int = 1) -> None:
        self.size, self.step = len(kernel), step
        even = np.array_equal(kernel, kernel[:, ::-1])
        if not even and not np.array_equal(kernel, -kernel[:, ::-1]):
            raise ValueError("the kernel is not symmetric from left to right")
        self._fold = np.add if even else np.subtract
        half = kernel[:, : self.size // 2 + even].astype(np.float64)
        half[:, self.size // 2 :] /= 2  # the middle column is folded onto itself
        self._terms = half.shape[1]
        self._band = _band(half.ravel(), step * self._terms)

    def __call__(self, plane: np.ndarray) -> np.ndarray:
        rows, columns = ((side - self.size) // self.step + 1 for side in plane.shape)
        shifted = [plane[:, tap :: self.step][:, :columns] for tap in range(self.size)]
        folded = np.empty((len(plane), self._terms, columns))
        with np.errstate():  # which restores the buffer size
            np.setbufsize(128)  # NumPy would copy rows shorter than its buffer there and back
            for term in range(self._terms):
                self._fold(shifted[term], shifted[-1 - term], out=folded[:, term])
        # With the terms' rows interleaved, one product filters each downwards and adds them up.
        result = np.empty((rows, columns))
        _slide(self._band, self.step * self._terms, folded.reshape(-1, columns), result)
        return result


def gaussian(size: int, sigma: float) -> np.ndarray:
    """The taps of a Gaussian, summing to 1."""
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
    return taps / taps.sum()


def mirrored(plane: np.ndarray, rows: slice, margin: int) -> np.ndarray:
    """Those rows in float64, with `margin` more on all four sides; past an edge, a[-1] is a[1]."""
    height, width = plane.shape
    result = np.empty((rows.stop - rows.start + 2 * margin, width + 2 * margin))
    result[:, margin : margin + width] = plane[
        _mirror(np.arange(rows.start - margin, rows.stop + margin), height)
    ]
    outside = np.r_[-margin:0, width : width + margin]
    result[:, outside + margin] = result[:, _mirror(outside, width) + margin]
    return result


def _mirror(indices: np.ndarray, length: int) -> np.ndarray:
    period = max(1, 2 * length - 2)
    return np.minimum(indices % period, -indices % period)


def _band(taps: np.ndarray, step: int) -> np.ndarray:
    band = np.zeros((_BLOCK, (_BLOCK - 1) * step + len(taps)))
    for output in range(_BLOCK):
        band[output, output * step :][: len(taps)] = taps
    return band


def _slide(band: np.ndarray, step: int, source: np.ndarray, target: np.ndarray) -> None:
    """`target = band @ source`, with the band continued along its diagonal."""
    *batch, rows, columns = target.shape
    whole, rest = divmod(rows, _BLOCK)
    if whole:
        *outer, row, column = source.strides
        shape, strides = (*batch, whole, band.shape[1], columns), (*outer, _BLOCK * step * row, row, column)
        blocks = target[..., : rows - rest, :].reshape(*batch, whole, _BLOCK, columns)
        np.matmul(band, as_strided(source, shape, strides), out=blocks)
    if rest:
        start, length = (rows - rest) * step, band.shape[1] - (_BLOCK - rest) * step
        np.matmul(band[:rest, :length], source[..., start : start + length, :], out=target[..., -rest:, :])
