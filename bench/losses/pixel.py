"""Pixel losses, as means in float32: bfloat16 rounds bright pixels to whole grey levels."""

from torch import Tensor


def _mean(errors: Tensor) -> Tensor:
    """`mean` would write out its constant gradient, and not in channels-last."""
    return errors.sum() / errors.numel()


def mse(output: Tensor, target: Tensor) -> Tensor:
    return _mean((output.float() - target).square())


def l1(output: Tensor, target: Tensor) -> Tensor:
    return _mean((output.float() - target).abs())


def charbonnier(output: Tensor, target: Tensor) -> Tensor:
    """A smooth L1 (Lai et al. 2017)."""
    return _mean(((output.float() - target).square() + 1e-6).sqrt())
