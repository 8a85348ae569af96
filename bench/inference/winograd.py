"""3×3 convolutions in float32 on a CPU, with 2.25 times fewer multiplications (Lavin and Gray 2016).

F(6, 3) is applied down the image only: its transforms then mix whole rows, which is cheap, and the rest is
eight 1×3 convolutions. The result differs from the direct one by about 1e-6 of its size.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ONLY_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
"""Arithmetic is then dearer beside memory than with AVX-512, so saving some pays sooner."""
MIN_CHANNELS, MIN_PIXELS = (64, 64 * 64) if ONLY_AVX2 else (128, 128 * 128)
"""Below either, the transforms cost more than they save."""
STRIP_BYTES = 2**21
"""For each thread and transformed plane, so that a strip stays in the cache."""

_POINTS = torch.tensor([0, 1, -1, 2, -2, 0.5, -0.5], dtype=torch.float64)
_OUT, _IN = 6, 8


def transforms(tile: int) -> tuple[Tensor, Tensor, Tensor]:
    """F(tile, 3): the matrices for the input, for the kernel (in float64) and for the output."""

    def values(terms: int) -> Tensor:
        """A polynomial's, at the points and at infinity, from its coefficients."""
        return torch.cat([torch.vander(_POINTS[: tile + 1], terms, increasing=True), torch.eye(terms)[-1:]])

    return values(tile + 2).inverse().T.float().contiguous(), values(3), values(tile).T.float().contiguous()


_INPUT, _KERNEL, _OUTPUT = transforms(_OUT)


class Winograd(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        self.min_pixels: float = MIN_PIXELS
        kernels = torch.einsum("nh,oihw->noiw", _KERNEL, conv.weight.double()).float()
        self.kernels = [k[:, :, None].contiguous(memory_format=torch.channels_last) for k in kernels]
        # The plane of the point 1 enters every output row with weight 1, so it carries the bias.
        self.biases = [conv.bias if plane == 1 else None for plane in range(_IN)]

    def forward(self, x: Tensor) -> Tensor:
        count, channels, height, width = x.shape
        if count != 1 or height * width < self.min_pixels:
            return self.conv(x)
        rows = x.permute(0, 2, 3, 1).reshape(height, -1)
        output = x.new_empty(-(-height // _OUT), _OUT, width * self.conv.out_channels)
        bands = max(1, STRIP_BYTES // rows[0].nbytes) * torch.get_num_threads()
        for first in range(0, len(output), bands):
            target = output[first : first + bands]
            top, bottom = first * _OUT - 1, (first + len(target)) * _OUT + 1
            strip = rows[max(0, top) : bottom]
            if top < 0 or bottom > height:
                strip = F.pad(strip, (0, 0, max(0, -top), max(0, bottom - height)))
            planes = x.new_empty(_IN, len(target), width * channels)
            torch.bmm(
                _INPUT.expand(len(target), -1, -1), strip.unfold(0, _IN, _OUT).mT, out=planes.transpose(0, 1)
            )
            images = planes.view(_IN, 1, len(target), width, channels).permute(0, 1, 4, 2, 3)
            products = torch.stack(
                [
                    F.conv2d(image, kernel, bias, padding=(0, 1)).permute(0, 2, 3, 1)
                    for image, kernel, bias in zip(images, self.kernels, self.biases, strict=True)
                ]
            ).view(_IN, len(target), -1)
            torch.bmm(_OUTPUT.expand(len(target), -1, -1), products.transpose(0, 1), out=target)
        return output.view(1, -1, width, self.conv.out_channels)[:, :height].permute(0, 3, 1, 2)

    def __getattr__(self, name: str) -> Tensor | nn.Module:
        """A network that reads its convolution's `weight` or `out_channels` still finds them."""
        conv = super().__getattr__("conv")
        return conv if name == "conv" else getattr(conv, name)


def _suits(conv: nn.Conv2d) -> bool:
    return (
        type(conv) is nn.Conv2d
        and (conv.kernel_size, conv.stride, conv.padding, conv.dilation) == ((3, 3), (1, 1), (1, 1), (1, 1))
        and (conv.groups, conv.padding_mode) == (1, "zeros")
        and min(conv.in_channels, conv.out_channels) >= MIN_CHANNELS
        and not (conv._forward_hooks or conv._forward_pre_hooks)
    )


def accelerate(network: nn.Module) -> None:
    """Replace the wide 3×3 convolutions of a frozen network, in place."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Conv2d) and _suits(child):
                setattr(parent, name, Winograd(child))


@contextmanager
def used_from(pixels: float, network: nn.Module) -> Iterator[None]:
    """For a while, put another size in the place of `MIN_PIXELS`."""
    layers = [layer for layer in network.modules() if isinstance(layer, Winograd)]
    for layer in layers:
        layer.min_pixels = pixels
    try:
        yield
    finally:
        for layer in layers:
            layer.min_pixels = MIN_PIXELS
