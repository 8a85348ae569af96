"""Grey against colour. One channel may hold studio-range Y or full-range grey, and the file does not say."""

import numpy as np

from bench.errors import InputError
from bench.imaging.color import rgb_to_grey, rgb_to_y
from bench.imaging.resize import imresize
from bench.protocol import Protocol, with_three_channels

_COARSE = 1 / 16
"""Shrunk this far, an output equals its reference whatever detail it lost, so only the range differs."""


def is_colourless(image: np.ndarray) -> bool:
    return image.ndim == 2 or all((part == part[..., :1]).all() for part in (image[::16, ::16], image))


def _distances(single: np.ndarray, colour: np.ndarray) -> tuple[float, float]:
    """How far one channel lies from a colour picture's studio-range Y, and from its full-range grey."""
    single, colour = imresize(single, _COARSE), imresize(colour, _COARSE)
    return float(np.abs(rgb_to_y(colour) - single).mean()), float(np.abs(rgb_to_grey(colour) - single).mean())


def comparable(sr: np.ndarray, hr: np.ndarray, protocol: Protocol) -> np.ndarray:
    """An output as `protocol` takes it beside `hr`, a picture of its size with its file's own channels."""
    if sr.ndim == hr.ndim:
        return sr
    if hr.ndim == 2:
        to_y, to_grey = _distances(hr, sr)
        if 2 * to_y + 1 < to_grey:
            raise InputError("is RGB, but its HR picture holds studio-range Y; give the colour HR picture")
        return sr if protocol.grey_as_rgb else rgb_to_grey(sr)
    to_y, to_grey = _distances(sr, hr)
    if to_grey < to_y:
        if is_colourless(hr):
            return with_three_channels(sr)
        raise InputError("is full-range grey, but its HR picture is in colour; save RGB, or Y on 16..235")
    if protocol.round_rgb:
        raise InputError(f"holds Y alone, but the {protocol.name} protocol needs RGB; use --protocol classic")
    return sr
