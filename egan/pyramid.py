"""The Laplacian pyramid of the LR image (Eq. 1-3). It has no parameters."""

from functools import cache
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

REACH = {1: 0, 2: 5, 3: 15}
"""How far a plane can see, in pixels, by the number of levels."""

BINOMIAL = ((1, 4, 6, 4, 1),)
DOUBLING = ((0, 16, 0, 0), (-1, 9, 9, -1))
"""Taps in sixteenths. Doubling has two phases: on a sample, and halfway to the next."""


@cache
def _kernels(taps: tuple[tuple[int, ...], ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    """One for each pair of a phase down and a phase across."""
    with torch.inference_mode(False):
        line = torch.tensor(taps, device=device, dtype=dtype) / 16
        return (line[:, None, :, None] * line[None, :, None, :]).flatten(0, 1)[:, None]


def _filtered(image: Tensor, taps: tuple[tuple[int, ...], ...], stride: int) -> Tensor:
    """Each plane on its own, with its edge repeated, and never in a lower precision."""
    before, after = (len(taps[0]) - 1) // 2, len(taps[0]) // 2
    padded = F.pad(image.flatten(0, 1)[:, None], (before, after) * 2, mode="replicate")
    with torch.autocast(image.device.type, enabled=False):
        phases = F.conv2d(padded, _kernels(taps, image.device, image.dtype), stride=stride)
    return phases.reshape(len(image), -1, *phases.shape[2:])


def down(image: Tensor) -> Tensor:
    """Eq. 1: blur with the 5×5 binomial kernel and keep the even samples."""
    return _filtered(image, BINOMIAL, 2)


def up(image: Tensor, like: Tensor) -> Tensor:
    """Bicubic doubling in the phase of `down`, cropped to the size of `like`."""
    return F.pixel_shuffle(_filtered(image, DOUBLING, 1), 2)[..., : like.shape[-2], : like.shape[-1]]


def planes(image: Tensor, levels: int) -> Tensor:
    """Eq. 2's bands, each enlarged to the size of `image` and stacked. They sum to it (Eq. 3)."""
    gaussian = [image]
    for _ in range(levels - 1):
        gaussian.append(down(gaussian[-1]))
    bands = gaussian[-1]
    for coarse, fine in pairwise(reversed(gaussian)):
        enlarged = up(torch.cat([coarse, bands], dim=1), fine)
        channels = image.shape[1]
        bands = torch.cat([fine - enlarged[:, :channels], enlarged[:, channels:]], dim=1)
    return bands
