"""The convolutional skips of Eq. 17."""

import operator
from functools import reduce
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.layers import with_parameters


def summed(convs: nn.ModuleList) -> tuple[Tensor, Tensor]:
    """Linear branches on one input sum to one kernel and bias, with the same gradients at the cost of one."""
    weights, biases = ([conv.get_parameter(name) for conv in convs] for name in ("weight", "bias"))
    return reduce(operator.add, weights), reduce(operator.add, biases)


class Skips(nn.Module):
    """The red, blue and green convolutions. Red starts as the identity, or as an enlargement."""

    def __init__(self, inputs: int, outputs: int, stride: int, count: int, relu: bool) -> None:
        super().__init__()
        self.relu = relu
        convs = [nn.Conv2d(inputs, outputs * stride**2, 3, padding=1) for _ in range(count)]
        self.convs = nn.ModuleList(convs)
        with torch.no_grad():
            red = torch.empty(outputs, inputs, 3, 3)
            red = nn.init.dirac_(red) if stride == 1 else nn.init.kaiming_normal_(red, nonlinearity="linear")
            convs[0].weight.copy_(red.repeat(stride**2, 1, 1, 1))
            for conv in convs[1:]:
                conv.weight.mul_(0.1 if relu else 0.0)  # Zeros would stay dead behind a ReLU.
            for conv in convs:
                conv.get_parameter("bias").zero_()

    def forward(self, x: Tensor) -> Tensor:
        if self.relu:
            return reduce(operator.add, (conv(x).relu() for conv in self.convs))
        return F.conv2d(x, *summed(self.convs), padding=1)

    def fold(self) -> nn.Module:
        if self.relu:
            return self
        return with_parameters(cast(nn.Conv2d, self.convs[0]), *summed(self.convs))
