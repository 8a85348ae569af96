"""Winograd's 3×3 convolution for batches of small patches, where a CPU has only AVX2.

A patch is so small that each transform can be one dense matrix over a whole side, with the zero padding in
it. All that is left is matrix products, and autograd supplies the backward pass.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from bench.inference.winograd import ONLY_AVX2, transforms

TILES = (4, 6)
WORTHWHILE = 0.55
"""The share of the direct convolution's operations at which the extra passes over memory eat the gain."""


@cache
def _bands(tile: int, side: int) -> tuple[Tensor, Tensor, Tensor]:
    """From a side to its tiles' planes, from a 3×3 kernel to its planes, and from planes back to the side."""
    into, kernel, back = transforms(tile)
    count = -(-side // tile)
    spread, gather = (
        torch.zeros(tile + 2, count, count * tile + 2),
        torch.zeros(count * tile, tile + 2, count),
    )
    for index in range(count):
        start = index * tile
        spread[:, index, start : start + tile + 2], gather[start : start + tile, :, index] = into, back
    return (
        spread[..., 1 : side + 1].flatten(0, 1),
        torch.kron(kernel, kernel).float(),
        gather[:side].flatten(1),
    )


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, tile: int) -> Tensor:
    """`conv2d` with a padding of 1, on square patches."""
    count, channels, side, _ = x.shape
    spread, kernel, gather = _bands(tile, side)
    planes, rows = tile + 2, len(spread)
    y = (spread @ x.permute(2, 3, 0, 1).reshape(side, -1)).view(rows, side, -1)
    y = torch.bmm(spread.expand(rows, -1, -1), y).view(planes, rows // planes, planes, -1)
    kernels = (kernel @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(planes**2, channels, -1)
    y = torch.bmm(y.transpose(1, 2).reshape(planes**2, -1, channels), kernels)
    y = y.view(planes, planes, rows // planes, -1).transpose(1, 2).reshape(rows, rows, -1)
    y = gather @ torch.bmm(gather.expand(rows, -1, -1), y).view(rows, -1)
    y = y.view(side, side, count, -1).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
    return y if bias is None else y + bias[:, None, None]


def _best_tile(count: int, inputs: int, outputs: int, side: int) -> int | None:
    def share(tile: int) -> float:
        rows = (tile + 2) * -(-side // tile)
        patches = 4 * rows * side * (rows + side) * (inputs + outputs) + 6 * rows**2 * inputs * outputs
        kernels = 150 * (tile + 2) ** 2 * inputs * outputs  # Bound by memory, so weighted by measurement.
        return (patches + kernels / count) / (54 * side**2 * inputs * outputs)

    best = min(TILES, key=share)
    return best if share(best) < WORTHWHILE else None


def _conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    plain = groups == 1 and all(setting in (1, (1, 1)) for setting in (stride, padding, dilation))
    if plain and weight.shape[2:] == (3, 3) and input.ndim == 4 and input.dtype == torch.float32:
        count, channels, height, width = input.shape
        if height == width and (tile := _best_tile(count, channels, len(weight), height)):
            return convolve(input, weight, bias, tile)
    return torch.conv2d(input, weight, bias, stride, padding, dilation, groups)


class PatchConvolutions(TorchFunctionMode):
    """Takes over each `conv2d` that it would speed up, in any network."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return (_conv2d if func is torch.conv2d else func)(*args, **(kwargs or {}))


def quick_convolutions(device: torch.device, precision: str) -> AbstractContextManager[Any]:
    """Only where the gain was measured. Wider units and bfloat16 leave less arithmetic to save."""
    return (
        PatchConvolutions() if ONLY_AVX2 and (device.type, precision) == ("cpu", "float32") else nullcontext()
    )
