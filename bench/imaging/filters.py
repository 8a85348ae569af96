"""Float64 filtering as products with small banded matrices, which BLAS runs far faster than a tap loop."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

_ACROSS, _DOWN = 16, 8  # outputs per product: more would multiply more zeros, fewer would starve BLAS


class Filter:
    """Cross-correlation with a square kernel, wherever it lies wholly inside, at every `step`-th sample."""

    def __init__(self, kernel: np.ndarray, step: int = 1) -> None:
        self.size, self.step = len(kernel), step
        # Any kernel is a sum of separable ones, as many as its rank; symmetry keeps that small.
        columns, gains, rows = np.linalg.svd(kernel)
        self._rank = int(np.sum(gains > 1e-14 * gains[0]))
        self._across = [self._band(taps, _ACROSS) for taps in (gains[:, None] * rows)[: self._rank]]
        down = [self._band(taps, _DOWN) for taps in columns.T[: self._rank]]
        self._down = np.stack(down, axis=-1).reshape(_DOWN, -1)

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        """Filter the last two axes of a contiguous float64 array."""
        *batch, height, width = planes.shape
        rows, columns = ((side - self.size) // self.step + 1 for side in (height, width))
        lines = planes.reshape(-1, width)
        terms = np.empty((len(lines), self._rank, columns))
        for term, band in enumerate(self._across):
            _slide(band, self.step, lines.T[None], terms[:, term].T[None])
        # With the terms' rows interleaved, one product filters each downwards and adds them up.
        result = np.empty((len(lines) // height, rows, columns))
        _slide(self._down, self.step * self._rank, terms.reshape(len(result), -1, columns), result)
        return result.reshape(*batch, rows, columns)

    def _band(self, taps: np.ndarray, outputs: int) -> np.ndarray:
        band = np.zeros((outputs, (outputs - 1) * self.step + self.size))
        for output in range(outputs):
            band[output, output * self.step :][: self.size] = taps
        return band


def gaussian(size: int, sigma: float) -> np.ndarray:
    """A size×size Gaussian kernel that sums to 1."""
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
    return np.outer(taps, taps) / taps.sum() ** 2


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


def _slide(band: np.ndarray, step: int, source: np.ndarray, target: np.ndarray) -> None:
    """Multiply each matrix of `source` by `band` continued along its diagonal, into `target`."""
    outputs, inputs = band.shape
    whole, rest = divmod(target.shape[1], outputs)
    if whole:
        windows = _windows(source, whole, inputs, outputs * step)
        np.matmul(band, windows, out=_windows(target, whole, outputs, outputs))
    if rest:
        corner = band[:rest, : inputs - (outputs - rest) * step]
        np.matmul(corner, source[:, whole * outputs * step :][:, : corner.shape[1]], out=target[:, -rest:])


def _windows(matrices: np.ndarray, count: int, rows: int, step: int) -> np.ndarray:
    batch, row, column = matrices.strides
    return as_strided(
        matrices, (len(matrices), count, rows, matrices.shape[2]), (batch, step * row, row, column)
    )
