"""The degradation model of the dual-regression paper."""

import math

import numpy as np

from bench.errors import InputError
from bench.imaging.arrays import as_array, spans
from bench.imaging.color import quantize
from bench.imaging.filters import SeparableFilter, gaussian, mirrored
from bench.imaging.resize import imresize, modcrop

KERNEL_SIZE = 21
_STRIP_ROWS = 128


def degrade(
    hr: np.ndarray, scale: int, blur: float = 0.0, noise: float = 0.0, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Eq. 4: crop to a multiple of `scale`, blur, shrink bicubically, add Gaussian noise, round to uint8.

    `blur` is the σ of a 21×21 Gaussian in HR pixels, and `noise` a σ on 0..255. With neither this is
    Eq. 3, MATLAB's `imresize`. Without `rng` the noise differs from call to call.
    """
    if not (0 <= blur < math.inf and 0 <= noise < math.inf):
        raise InputError(f"blur and noise must be zero or positive, not {blur} and {noise}")
    image = modcrop(as_array(hr), scale)
    if image.size == 0:
        raise InputError(f"a {hr.shape[1]}x{hr.shape[0]} picture is too small to shrink by {scale}")
    lr = imresize(_blurred(image, blur) if blur else image, 1 / scale)
    if noise:
        lr = lr + np.random.default_rng(rng).normal(0, noise, lr.shape)
    return quantize(lr)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    smooth = SeparableFilter(gaussian(KERNEL_SIZE, sigma))
    channels = np.atleast_3d(image)
    result = np.empty(channels.shape)
    for rows in spans(len(image), _STRIP_ROWS):
        for channel in range(channels.shape[2]):
            result[rows, :, channel] = smooth(mirrored(channels[..., channel], rows, KERNEL_SIZE // 2))
    return result.reshape(image.shape)
