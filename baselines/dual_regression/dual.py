"""The dual nets, which map an image back down a level. They serve only training."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from baselines.dual_regression.blocks import strided
from baselines.layers import conv, factors
from bench.imaging.resize import resize_matrix

WIDTH = 16


class DualNets(nn.Module):
    """One D_k for each factor of the scale. A primal stage that spans several factors uses them in turn."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale, self.factors = scale, factors(scale)
        self.links = nn.ModuleList(_link(factor) for factor in self.factors)

    def forward(self, image: Tensor, start: int, end: int) -> Tensor:
        """From `start` times LR size down to `end` times, in float32: the loss sees one grey level."""
        size = self.scale
        with torch.autocast(image.device.type, enabled=False):
            for factor, link in zip(self.factors, self.links, strict=True):
                if end < size <= start:
                    image = link(image)
                size //= factor
        return image


class BicubicDual(nn.Module):
    """The control for `DualNets`: a closed loop that learns nothing."""

    def forward(self, image: Tensor, start: int, end: int) -> Tensor:
        return shrink(image, start // end)


def shrink(image: Tensor, factor: int) -> Tensor:
    """MATLAB's bicubic reduction, differentiable and in float32."""
    rows, columns = (_matrix(length, factor, image.device) for length in image.shape[-2:])
    with torch.autocast(image.device.type, enabled=False):
        return rows @ image.float() @ columns.T


@lru_cache(maxsize=16)
def _matrix(length: int, factor: int, device: torch.device) -> Tensor:
    return torch.tensor(resize_matrix(length, 1 / factor), dtype=torch.float32, device=device)


@torch.no_grad()
def _link(factor: int) -> nn.Module:
    """It starts as a box filter, so that the first steps do not pull the primal net towards noise."""
    first, second = strided(3, WIDTH, factor), conv(WIDTH, 3, gain=0, bias=False)
    first.weight[:3] = 0
    for channel in range(3):
        first.weight[channel, channel, -factor:, -factor:] = 1 / factor**2
        second.weight[channel, channel, 1, 1] = 1
    return nn.Sequential(first, nn.LeakyReLU(0.2), second)
