"""The convolutional skips of Eq. 17."""

import operator
import re
from collections.abc import Mapping
from functools import reduce
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.layers import with_parameters


def summed(convs: nn.ModuleList) -> tuple[Tensor, Tensor]:
    """Linear branches on one input sum to one kernel and bias, with the same gradients at the cost of one."""
    weights, biases = ([conv.get_parameter(name) for conv in convs] for name in ("weight", "bias"))
    return reduce(operator.add, weights), reduce(operator.add, biases)


def compact(state: dict[str, Tensor], options: Mapping[str, object]) -> dict[str, Tensor]:
    """A generator's state with each block's linear skips summed into the red one: up to 30% smaller."""
    if options.get("skip_act") == "relu":
        return state
    merged: dict[str, Tensor] = {}
    for name, x in state.items():
        red = re.sub(r"(?<=\.skips\.convs\.)\d", "0", name)
        merged[red] = merged[red] + x.float() if red in merged else x
    return merged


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

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """The linear branches that `compact` left out are zero."""
        for name, x in self.named_parameters():
            if not self.relu and not name.startswith("convs.0."):
                state_dict.setdefault(prefix + name, torch.zeros_like(x))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def forward(self, x: Tensor) -> Tensor:
        if self.relu:
            return reduce(operator.add, (conv(x).relu() for conv in self.convs))
        return F.conv2d(x, *summed(self.convs), padding=1)

    def fold(self) -> nn.Module:
        if self.relu:
            return self
        return with_parameters(cast(nn.Conv2d, self.convs[0]), *summed(self.convs))
