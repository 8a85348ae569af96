"""The Laplacian pyramid of the LR image (Eq. 1-3). It has no parameters."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

REACH = {1: 0, 2: 5, 3: 15}
"""How far a plane can see, in pixels, by the number of levels."""


def _down_rows(image: Tensor) -> Tensor:
    rows = image.shape[-2]
    padded = F.pad(image, (0, 0, 2, 2), mode="replicate")
    a, b, c, d, e = (padded[..., start : start + rows : 2, :] for start in range(5))
    return (a + e + 4 * (b + d) + 6 * c) / 16


def _up_rows(image: Tensor, rows: int) -> Tensor:
    padded = F.pad(image, (0, 0, 1, 2), mode="replicate")
    a, b, c, d = (padded[..., start : start + image.shape[-2], :] for start in range(4))
    between = (9 * (b + c) - a - d) / 16
    return torch.stack([image, between], dim=-2).flatten(-3, -2)[..., :rows, :]


def down(image: Tensor) -> Tensor:
    """Eq. 1: blur with the 5×5 binomial kernel and keep the even samples."""
    return _down_rows(_down_rows(image).mT).mT


def up(image: Tensor, like: Tensor) -> Tensor:
    """Bicubic doubling in the phase of `down`, cropped to the size of `like`."""
    return _up_rows(_up_rows(image.mT, like.shape[-1]).mT, like.shape[-2])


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
