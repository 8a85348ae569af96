"""What networks share: the fixed enlargement, and exact folding for inference."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def enlarge(image: Tensor, scale: int) -> Tensor:
    """Bicubic enlargement inside a model, in float32. It reaches 2 pixels, and is not MATLAB's kernel."""
    with torch.autocast(image.device.type, enabled=False):
        return F.interpolate(image.float(), scale_factor=scale, mode="bicubic")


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
