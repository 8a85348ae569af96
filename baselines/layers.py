"""Convolutions with their starting values, and the fixed gains that let a short run converge."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.layers import interleave

INPUT_GAIN = 4.0
"""Brings a centred photograph to about unit variance."""

LINEAR = 0.5**0.5
"""The `gain` that keeps the variance where no rectifier halves it."""

DETAIL_GAIN = 0.05
"""The size of what bicubic interpolation misses, so that a last layer works at about unit variance."""


def conv(
    inputs: int,
    outputs: int,
    size: int = 3,
    *,
    stride: int = 1,
    gain: float = 1.0,
    bias: bool = True,
    padding: Literal["zeros", "replicate"] = "zeros",
) -> nn.Conv2d:
    """A padded convolution. It starts at `gain` times He et al.'s weights, with no offset."""
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=bias, padding_mode=padding)
    nn.init.normal_(layer.weight, std=gain * (2 / (inputs * size**2)) ** 0.5)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def near_identity(width: int, gain: float) -> nn.Conv2d:
    """A 3x3 convolution that starts by passing its input on, so that a deep plain stack trains at once."""
    layer = conv(width, width, gain=gain)
    with torch.no_grad():
        layer.weight[:, :, 1, 1] += torch.eye(width)
    return layer


def subpixel(inputs: int, outputs: int, factor: int, *, gain: float = 1.0) -> nn.Conv2d:
    """The convolution before a pixel shuffle. All phases start equal, which avoids a checkerboard."""
    layer = conv(inputs, outputs * factor**2, gain=gain)
    with torch.no_grad():
        layer.weight.copy_(layer.weight[:outputs].repeat_interleave(factor**2, dim=0))
    return layer


def shuffled(features: Tensor, weight: Tensor, bias: Tensor, factor: int) -> Tensor:
    """A 3x3 convolution and a pixel shuffle. Reordering the kernels is cheaper than reordering the maps."""
    weight, bias = (x.unflatten(0, (-1, factor**2)).transpose(0, 1).flatten(0, 1) for x in (weight, bias))
    return interleave(F.conv2d(features, weight, bias, padding=1), factor)


def factors(scale: int) -> tuple[int, ...]:
    """The steps in which a network enlarges: x4 takes two."""
    return (2, 2) if scale == 4 else (scale,)


def standardize(image: Tensor) -> Tensor:
    return (image - 0.5) * INPUT_GAIN


def restore(output: Tensor) -> Tensor:
    """The inverse of `standardize`, in float32."""
    return output.float() / INPUT_GAIN + 0.5


def add_detail(image: Tensor, detail: Tensor) -> Tensor:
    """A global residual, in float32."""
    return image.add(detail.float(), alpha=DETAIL_GAIN)
