"""What networks share: the fixed enlargement, a quick shuffle and PReLU, and exact folding for inference."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

REACH = 2
"""Of the bicubic kernel, in input pixels."""


def enlarge(image: Tensor, scale: int) -> Tensor:
    """Torch's bicubic enlargement, in float32. It is not MATLAB's kernel.

    On a CPU `interpolate` gives only the taps: applied to whole rows, they are up to nine times faster.
    """
    with torch.autocast(image.device.type, enabled=False):
        if not image.is_cpu:
            return F.interpolate(image.float(), scale_factor=scale, mode="bicubic")
        impulses = torch.eye(2 * REACH + 1, device=image.device)[None, None]
        responses = F.interpolate(impulses, scale_factor=(scale, 1), mode="bicubic")
        taps = responses[0, 0, REACH * scale : (REACH + 1) * scale]
        columns = F.pad(image.float(), (REACH,) * 4, mode="replicate").permute(0, 3, 2, 1)
        return _stretch(_stretch(columns, taps).transpose(1, 2), taps).permute(0, 3, 1, 2)


def _stretch(lines: Tensor, taps: Tensor) -> Tensor:
    """Along the second of four axes, with one row of `taps` for each phase."""
    lines, length = lines.contiguous()[:, :, None], lines.shape[1] - 2 * REACH
    first, *others = taps.T[..., None, None]
    phases = lines[:, :length] * first
    for start, weights in enumerate(others, 1):
        phases.addcmul_(lines[:, start : start + length], weights)
    return phases.flatten(1, 2)


def interleave(phases: Tensor, stride: int) -> Tensor:
    """A pixel shuffle for channels ordered by phase first, which in channels-last moves whole runs."""
    if stride == 1:
        return phases
    count, _, height, width = phases.shape
    pixels = phases.permute(0, 2, 3, 1).reshape(count, height, width, stride, -1).transpose(2, 3)
    return pixels.reshape(count, height * stride, width * stride, -1).permute(0, 3, 1, 2)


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
    """PReLU on N×C×H×W, its slopes repeated to fill C.

    On a CPU, torch's own backward pass costs as much as a convolution.
    """

    def forward(self, x: Tensor) -> Tensor:
        phases = x.shape[1] // self.num_parameters
        slope = self.weight if phases == 1 else self.weight.repeat(phases)
        return _PReLU.apply(x, slope) if x.is_cpu and x.requires_grad else F.prelu(x, slope)


def with_parameters(conv: nn.Conv2d, weight: Tensor, bias: Tensor) -> nn.Conv2d:
    """A convolution with the geometry of `conv` and these parameters."""
    twin = deepcopy(conv)
    twin.out_channels = len(weight)
    twin.weight, twin.bias = nn.Parameter(weight.detach().clone()), nn.Parameter(bias.detach().clone())
    return twin


def fold_norm(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> nn.Conv2d:
    """One convolution for `conv` then `norm`, whose channels repeat if `conv` has several phases."""
    assert norm.running_var is not None
    assert norm.running_mean is not None
    phases = conv.out_channels // norm.num_features
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = (norm.bias - gain * norm.running_mean).repeat(phases)
    gain = gain.repeat(phases)
    if conv.bias is not None:
        bias = bias + gain * conv.bias
    return with_parameters(conv, conv.weight * gain[:, None, None, None], bias)


def copy_of(network: nn.Module) -> nn.Module:
    """`deepcopy` alone refuses the derived weights that `weight_norm` leaves on a module."""
    held = (x for module in network.modules() for x in vars(module).values() if isinstance(x, Tensor))
    return deepcopy(network, {id(x): x.detach().clone() for x in held if not x.is_leaf})


def fold(network: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, with each module that has `fold()` replaced by what it returns."""

    def visit(module: nn.Module) -> nn.Module:
        if callable(own := getattr(module, "fold", None)) and not isinstance(own, nn.Module):
            module = own()
        for name, child in module.named_children():
            setattr(module, name, visit(child))
        return module

    with torch.no_grad():
        return visit(copy_of(network).eval()).eval().requires_grad_(False)
