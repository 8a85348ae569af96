"""What networks share: the fixed enlargement, a quick PReLU, and exact folding for inference."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def enlarge(image: Tensor, scale: int) -> Tensor:
    """Bicubic enlargement inside a model, in float32. It reaches 2 pixels, and is not MATLAB's kernel."""
    with torch.autocast(image.device.type, enabled=False):
        return F.interpolate(image.float(), scale_factor=scale, mode="bicubic")


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        slope = slope.to(x.dtype)
        ctx.save_for_backward(x, slope)
        return F.prelu(x, slope)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, slope = ctx.saved_tensors
        positive = torch.ops.aten.threshold_backward(grad, x, 0)
        negative = grad - positive
        return positive.addcmul_(negative, slope[:, None, None]), negative.mul_(x).sum((0, 2, 3))


class PReLU(nn.PReLU):
    """Per-channel PReLU on N×C×H×W. On a CPU, torch's own backward pass costs as much as a convolution."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and x.requires_grad and self.num_parameters == x.shape[1]:
            return _PReLU.apply(x, self.weight)
        return super().forward(x)


def with_parameters(conv: nn.Conv2d, weight: Tensor, bias: Tensor) -> nn.Conv2d:
    """A convolution with the geometry of `conv` and these parameters."""
    twin = deepcopy(conv)
    twin.out_channels = len(weight)
    twin.weight, twin.bias = nn.Parameter(weight.detach().clone()), nn.Parameter(bias.detach().clone())
    return twin


def fold_norm(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> nn.Conv2d:
    """One convolution for `conv` then `norm`, even with a pixel shuffle between them."""
    assert norm.running_var is not None
    assert norm.running_mean is not None
    phases = conv.out_channels // norm.num_features
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = (norm.bias - gain * norm.running_mean).repeat_interleave(phases)
    gain = gain.repeat_interleave(phases)
    if conv.bias is not None:
        bias = bias + gain * conv.bias
    return with_parameters(conv, conv.weight * gain[:, None, None, None], bias)


def fold(network: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, with each module that has `fold()` replaced by what it returns."""

    def visit(module: nn.Module) -> nn.Module:
        if callable(own := getattr(module, "fold", None)) and not isinstance(own, nn.Module):
            module = own()
        for name, child in module.named_children():
            setattr(module, name, visit(child))
        return module

    with torch.no_grad():
        return visit(deepcopy(network).eval()).eval().requires_grad_(False)
