"""The parts of the primal net."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from baselines.layers import LINEAR, conv, shuffled, subpixel
from bench.layers import with_parameters

Activation = Callable[[int], nn.Module]
"""From a number of channels to the layer."""

REDUCTION = 16
"""The paper's r."""


def strided(inputs: int, outputs: int, factor: int) -> nn.Conv2d:
    """Divides the size by `factor` exactly. It is 3x3 unless that would skip pixels."""
    layer = nn.Conv2d(inputs, outputs, max(3, factor), factor, padding=int(factor == 2), bias=False)
    nn.init.kaiming_normal_(layer.weight)
    return layer


class SpatialMean(nn.Module):
    """Unlike torch's pooling, it keeps its gradient channels-last."""

    def forward(self, features: Tensor) -> Tensor:
        return features.permute(0, 2, 3, 1).mean((1, 2))[..., None, None]


class AttentionBlock(nn.Module):
    """The residual channel-attention block: x + g·h, where the gate g sees the spatial mean of h."""

    def __init__(self, width: int, activation: Activation, *, residual: bool, attention: bool) -> None:
        super().__init__()
        self.residual = residual
        self.body = nn.Sequential(
            conv(width, width), activation(width), conv(width, width, gain=0.1 if residual else LINEAR)
        )
        self.gate = None
        if attention:
            narrow = max(1, width // REDUCTION)
            widen = conv(narrow, width, 1, gain=0.1)
            # With no shortcut, half-open gates would halve the signal in every block.
            nn.init.constant_(widen.get_parameter("bias"), 0.0 if residual else 3.0)
            self.gate = nn.Sequential(
                SpatialMean(), conv(width, narrow, 1), activation(narrow), widen, nn.Sigmoid()
            )

    def forward(self, features: Tensor) -> Tensor:
        branch = self.body(features)
        if self.gate is not None:
            branch = branch * self.gate(branch)
        return branch.add_(features) if self.residual else branch


class Upsample(nn.Module):
    """A convolution, a pixel shuffle, and a 1x1 convolution to `outputs` channels.

    Nothing non-linear lies between them, so they run as one narrower convolution, in training too.
    """

    def __init__(self, width: int, outputs: int, factor: int) -> None:
        super().__init__()
        self.expand = subpixel(width, width, factor, gain=LINEAR)
        self.project = conv(width, outputs, 1, gain=LINEAR)
        self.factor = factor

    def merged(self) -> tuple[Tensor, Tensor]:
        matrix = self.project.weight.flatten(1)
        kernels, offsets = self.expand.weight, self.expand.get_parameter("bias")
        with torch.autocast(matrix.device.type, enabled=False):
            weight = (matrix @ kernels.reshape(matrix.shape[1], -1)).view(-1, *kernels.shape[1:])
            bias = matrix @ offsets.view(matrix.shape[1], -1) + self.project.get_parameter("bias")[:, None]
        return weight, bias.flatten()

    def forward(self, features: Tensor) -> Tensor:
        return shuffled(features, *self.merged(), self.factor)

    def fold(self) -> nn.Module:
        return nn.Sequential(with_parameters(self.expand, *self.merged()), nn.PixelShuffle(self.factor))
