"""The named scoring conventions: how the LR image is made, and what of the output is scored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.errors import InputError
from bench.imaging.color import quantize, rgb_to_y
from bench.imaging.resize import imresize, modcrop
from bench.method import Color


@dataclass(frozen=True)
class Protocol:
    name: str
    round_lr: bool
    """The LR image is 8-bit, as if saved to a file."""
    round_rgb: bool
    """The output is 8-bit RGB before it is scored. Otherwise a luma method never sees colour."""
    scored: Literal["rounded y", "y", "rgb"]
    grey_as_rgb: bool = False
    """A single-channel file counts as three equal channels, not as luma."""
    edges: Literal["symmetric", "replicate"] = "symmetric"
    round_enlargement: bool = False
    """Bicubic enlargement is done on 8-bit RGB too."""

    def crop(self, hr: np.ndarray, scale: int) -> np.ndarray:
        """The ground truth: cropped to a multiple of the scale, never resized."""
        if min(hr.shape[:2]) < 3 * scale:
            raise InputError(f"{hr.shape[1]}x{hr.shape[0]} pixels leave nothing to score at x{scale}")
        return modcrop(with_three_channels(hr) if self.grey_as_rgb else hr, scale)

    def shrink(self, hr: np.ndarray, scale: int, color: Color) -> np.ndarray:
        """The LR image that a method of this colour space gets, from the cropped ground truth."""
        if color == "y" and hr.ndim == 3 and not self.round_rgb:
            hr = quantize(rgb_to_y(hr))
        return imresize(quantize(hr) if self.round_lr else hr.astype(np.float64), 1 / scale, edges=self.edges)

    def plane(self, image: np.ndarray, scale: int) -> np.ndarray:
        """What the metrics see of the ground truth or of an output, both on 0..255."""
        image = image[scale:-scale, scale:-scale]
        if self.round_rgb or image.ndim == 2:
            image = quantize(image)
        if self.grey_as_rgb:
            image = with_three_channels(image)
        if image.ndim == 2 or self.scored == "rgb":
            return image
        return quantize(rgb_to_y(image)) if self.scored == "rounded y" else rgb_to_y(image)


def with_three_channels(image: np.ndarray) -> np.ndarray:
    return np.repeat(image[..., None], 3, axis=2) if image.ndim == 2 else image


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("classic", round_lr=False, round_rgb=False, scored="rounded y"),
        Protocol("basicsr", round_lr=True, round_rgb=True, scored="y", grey_as_rgb=True),
        Protocol(
            "huang2015",
            round_lr=True,
            round_rgb=True,
            scored="rounded y",
            edges="replicate",
            round_enlargement=True,
        ),
        Protocol("lapsrn", round_lr=False, round_rgb=True, scored="y"),
        Protocol("rgb", round_lr=True, round_rgb=True, scored="rgb", grey_as_rgb=True),
    )
}
CLASSIC = PROTOCOLS["classic"]


def find_protocol(name: str) -> Protocol:
    if name.lower() not in PROTOCOLS:
        raise InputError(f"unknown protocol '{name}'; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name.lower()]
