"""Convolutions with their starting values, and the fixed gains that let a short run converge."""

from typing import Literal

from torch import Tensor, nn

INPUT_GAIN = 4.0
"""Brings a centred photograph to about unit variance."""

DETAIL_GAIN = 0.05
"""The size of what bicubic interpolation misses, so that a last layer works at about unit variance."""


def conv(
    inputs: int,
    outputs: int,
    size: int = 3,
    *,
    gain: float = 1.0,
    bias: bool = True,
    padding: Literal["zeros", "replicate"] = "zeros",
) -> nn.Conv2d:
    """A convolution that keeps the size. It starts at `gain` times He et al.'s weights, with no offset."""
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=bias, padding_mode=padding)
    nn.init.normal_(layer.weight, std=gain * (2 / (inputs * size**2)) ** 0.5)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def standardize(image: Tensor) -> Tensor:
    return (image - 0.5) * INPUT_GAIN


def restore(output: Tensor) -> Tensor:
    """The inverse of `standardize`, in float32."""
    return output.float() / INPUT_GAIN + 0.5


def add_detail(image: Tensor, detail: Tensor) -> Tensor:
    """A global residual, in float32."""
    return image.add(detail.float(), alpha=DETAIL_GAIN)
