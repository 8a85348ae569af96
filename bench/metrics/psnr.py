"""Peak signal-to-noise ratio."""

import math
from typing import Any

import numpy as np

from bench.imaging.arrays import strips
from bench.metrics.inputs import checked_pair


def psnr(reference: Any, distorted: Any) -> float:
    """10 log10(255² / MSE) in dB; infinite for identical images.

    Takes H×W or H×W×3 arrays or tensors on 0..255. The MSE is over all channels.
    """
    x, y = checked_pair(reference, distorted)
    total = 0.0
    for rows in strips(x):
        error = np.subtract(x[rows], y[rows], dtype=np.float64)
        total += float(np.square(error, out=error).sum())
    return 10 * math.log10(255**2 * x.size / total) if total else math.inf
