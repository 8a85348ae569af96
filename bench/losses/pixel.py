"""Pixel losses, as means in float32: bfloat16 rounds bright pixels to whole grey levels."""

from torch import Tensor


def mse(output: Tensor, target: Tensor) -> Tensor:
    return (output.float() - target).square().mean()


def l1(output: Tensor, target: Tensor) -> Tensor:
    return (output.float() - target).abs().mean()


def charbonnier(output: Tensor, target: Tensor) -> Tensor:
    """A smooth L1 (Lai et al. 2017)."""
    return ((output.float() - target).square() + 1e-6).sqrt().mean()
