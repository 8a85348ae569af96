"""Rounding and colour conversion as MATLAB does them (ITU-R BT.601)."""

import numpy as np

from bench.errors import InputError
from bench.imaging.arrays import as_array, strips

# Multiplied by 1/255, not divided by 255: the last bit decides which way MATLAB rounds a tie.
_TO_YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) * (
    1 / 255
)
_OFFSETS = np.array([16.0, 128.0, 128.0])
_TO_RGB = np.linalg.inv(_TO_YCBCR)
_TO_GREY = np.array([[0.299, 0.587, 0.114]])


def quantize(x: np.ndarray, dtype: type[np.unsignedinteger] = np.uint8) -> np.ndarray:
    """Round half up and clip to the range of `dtype`. NumPy's own rounding sends ties to even."""
    x = as_array(x)
    if x.dtype == dtype:
        return x
    result = np.empty_like(x, dtype=dtype)
    source, target = np.atleast_1d(*((x.T, result.T) if x.flags.f_contiguous else (x, result)))
    for strip in strips(source):
        target[strip] = np.add(source[strip], 0.5, dtype=np.float64).clip(0, np.iinfo(dtype).max)
    return result


def rgb_to_y(rgb: np.ndarray) -> np.ndarray:
    """Studio-range luma (16..235), not rounded."""
    return _mix(rgb, _TO_YCBCR[:1], _OFFSETS[:1])[..., 0]


def rgb_to_grey(rgb: np.ndarray) -> np.ndarray:
    """Full-range luma (0..255), not rounded."""
    return _mix(rgb, _TO_GREY, np.zeros(1))[..., 0]


def rgb_to_ycbcr(rgb: np.ndarray) -> np.ndarray:
    """Studio-range Y, Cb and Cr, not rounded."""
    return _mix(rgb, _TO_YCBCR, _OFFSETS)


def ycbcr_to_rgb(ycbcr: np.ndarray) -> np.ndarray:
    """The inverse of `rgb_to_ycbcr`, neither rounded nor clipped."""
    return _mix(ycbcr, _TO_RGB, -_TO_RGB @ _OFFSETS)


def _mix(image: np.ndarray, matrix: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`image @ matrix.T + offsets`, summed in MATLAB's order, which a matrix product would not keep."""
    image = as_array(image)
    if image.shape[-1:] != (3,):
        raise InputError(f"expected three colour channels last, as H×W×3, not shape {image.shape}")
    rows = np.atleast_2d(image)
    result = np.empty((*rows.shape[:-1], len(matrix)))
    for strip in strips(rows[..., 0]):
        first, second, third = (rows[strip, ..., channel].astype(np.float64) for channel in range(3))
        for channel, (weights, offset) in enumerate(zip(matrix, offsets, strict=True)):
            total = first * weights[0]
            total += second * weights[1]
            total += third * weights[2]
            np.add(total, offset, out=result[strip, ..., channel])
    return result.reshape(*image.shape[:-1], len(matrix))
