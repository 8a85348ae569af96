"""MS-SSIM, VIF, FSIM, GMSD and HaarPSI, as piq computes them."""

import math

import numpy as np

from bench.metrics.inputs import Undefined, require_side

# piq's name for each, and the shortest side that it can score
_FUNCTIONS = {
    "ms_ssim": ("multi_scale_ssim", 161),
    "vif": ("vif_p", 41),
    "fsim": ("fsim", 3),
    "gmsd": ("gmsd", 3),
    "haarpsi": ("haarpsi", 16),
}


def piq_score(name: str, title: str, reference: np.ndarray, distorted: np.ndarray) -> float:
    """Score H×W or H×W×3 arrays as they are, in float64, with piq's default constants."""
    function, side = _FUNCTIONS[name]
    require_side(reference, side, title)
    if any(image.min() < 0 or image.max() > 255 for image in (reference, distorted)):
        raise Undefined(f"{title} needs values within 0..255")

    import piq
    import torch

    x, y = (
        torch.from_numpy(np.atleast_3d(image).transpose(2, 0, 1).astype(np.float64, order="C"))[None]
        for image in (distorted, reference)  # piq takes the reference second
    )
    options = {"chromatic": reference.ndim == 3} if name == "fsim" else {}
    value = float(getattr(piq, function)(x, y, data_range=255, **options))
    if not math.isfinite(value):
        raise Undefined(f"{title} finds no structure to compare in these images")
    return value
