"""Structural similarity: Wang, Bovik, Sheikh and Simoncelli, IEEE Trans. Image Processing 13(4), 2004."""

from itertools import product
from typing import Any

import numpy as np

from bench.imaging.arrays import spans
from bench.imaging.filters import SeparableFilter, gaussian
from bench.metrics.inputs import checked_pair, require_side

_WINDOW = SeparableFilter(gaussian(11, 1.5))
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_TILE = 128, 256  # windows down and across whose working arrays stay in the processor's cache


def ssim(reference: Any, distorted: Any) -> float:
    """The mean of Eq. 13 over all 11×11 Gaussian windows (σ = 1.5) inside the image, without downsampling.

    Takes H×W or H×W×3 arrays or tensors on 0..255. Channels are scored apart and averaged.
    """
    x, y = np.atleast_3d(*checked_pair(reference, distorted))
    require_side(x, _WINDOW.size, "SSIM")
    halo = _WINDOW.size - 1
    height, width, channels = x.shape[0] - halo, x.shape[1] - halo, x.shape[2]
    total = 0.0
    for rows, columns, channel in product(spans(height, _TILE[0]), spans(width, _TILE[1]), range(channels)):
        tile = np.s_[rows.start : rows.stop + halo, columns.start : columns.stop + halo, channel]
        total += _total(x[tile], y[tile])
    return total / (height * width * channels)


def _total(x: np.ndarray, y: np.ndarray) -> float:
    """Eq. 13 summed over a tile, from s = x + y and d = x - y, which need four filterings and not five.

    It is (μs² - μd² + 2 C1)(σs² - σd² + 2 C2) / ((μs² + μd² + 2 C1)(σs² + σd² + 2 C2)).
    """
    maps = np.empty((4, *x.shape))
    np.add(x, y, out=maps[0], dtype=np.float64)
    np.subtract(x, y, out=maps[1], dtype=np.float64)
    np.square(maps[:2], out=maps[2:])
    moments = _WINDOW(maps)
    np.square(moments[:2], out=moments[:2])
    moments[2:] -= moments[:2]
    mean_s, mean_d, variance_s, variance_d = moments
    mean_s += 2 * _C1
    variance_s += 2 * _C2
    index = mean_s - mean_d
    index *= variance_s - variance_d
    mean_s += mean_d
    variance_s += variance_d
    mean_s *= variance_s
    index /= mean_s
    return float(index.sum())
