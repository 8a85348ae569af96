"""Winograd's F(4×4, 3×3) convolution for batches of patches, where a CPU has only AVX2.

Cutting the tiles, padding them and transforming them is one sparse matrix over the pixels, and the way back
is another. Between the two, each of a tile's 36 planes meets its own matrix over the channels.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from bench.inference.winograd import ONLY_AVX2, transforms

TILE, PLANES = 4, 36
WORTHWHILE = 0.7
"""The estimated share of the direct convolution's time below which the gain is sure."""
MAX_PIXELS = 2**15
"""At once, since the sparse matrices take 800 bytes a pixel."""

_INPUT, _KERNEL, _OUTPUT = transforms(TILE)
_KERNELS = torch.kron(_KERNEL, _KERNEL).float()


class _Rows(NamedTuple):
    """A sparse matrix in compressed rows."""

    columns: Tensor
    starts: Tensor
    values: Tensor


class _Transform(torch.autograd.Function):
    """A sparse matrix times a dense one. A weighted `embedding_bag` is that product, vectorised."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: _Rows, transposed: _Rows) -> Tensor:
        ctx.back = transposed, matrix
        columns, starts, values = matrix
        return F.embedding_bag(
            columns, x.detach().contiguous(), starts, mode="sum", per_sample_weights=values
        )

    @staticmethod
    def backward(ctx: Any, *gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Transform.apply(*gradient, *ctx.back), None, None


def _by_plane(rows: Tensor) -> Tensor:
    return rows.unflatten(0, (-1, PLANES)).transpose(0, 1)


class _Mix(torch.autograd.Function):
    """Each plane times its kernel, written so that a tile's planes stay together in memory."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernels: Tensor) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, kernels)
        output = x.new_empty(len(x), kernels.shape[2])
        torch.bmm(_by_plane(x), kernels, out=_by_plane(output))
        return output

    @staticmethod
    def backward(ctx: Any, *gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, kernels = ctx.saved_tensors
        return (
            _Mix.apply(*gradient, kernels.mT) if ctx.needs_input_grad[0] else None,
            None if x is None else _by_plane(x).mT @ _by_plane(*gradient),
        )


@lru_cache(maxsize=32)
def _spreading(count: int, height: int, width: int, padding: int) -> tuple[_Rows, _Rows]:
    """From pixels to tiles' planes, and its transpose: the input's with a padding of 1, else the output's."""
    block = (_INPUT if padding else _OUTPUT.T).numpy().round(7)

    def along(side: int) -> sparse.csr_array:
        windows = (sparse.eye_array(block.shape[1], side, k=k - padding) for k in range(0, side, TILE))
        return sparse.vstack([sparse.csr_array(block) @ window for window in windows], format="csr")

    down, across = along(height), along(width)
    order = np.arange(down.shape[0] * across.shape[0]).reshape(-1, TILE + 2, -(-width // TILE), TILE + 2)
    patch = sparse.kron(down, across, format="csr")[order.swapaxes(1, 2).ravel()]
    batch = sparse.block_diag([patch] * count, format="csr")

    def rows(matrix: sparse.csr_array) -> _Rows:
        columns, starts = (torch.from_numpy(part).int() for part in (matrix.indices, matrix.indptr[:-1]))
        return _Rows(columns, starts, torch.from_numpy(matrix.data).float())

    return rows(batch), rows(batch.T.tocsr())


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`conv2d` with a padding of 1."""
    _, channels, height, width = x.shape
    kernels = (_KERNELS @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(PLANES, channels, -1)

    def part(patches: Tensor) -> Tensor:
        size = len(patches), height, width
        planes = _Transform.apply(patches.reshape(-1, channels), *_spreading(*size, 1))
        return _Transform.apply(_Mix.apply(planes, kernels), *reversed(_spreading(*size, 0)))

    pixels, at_once = x.permute(0, 2, 3, 1), max(1, MAX_PIXELS // (height * width))
    rows = part(pixels) if len(x) <= at_once else torch.cat([part(some) for some in pixels.split(at_once)])
    output = rows.view(len(x), height, width, -1).permute(0, 3, 1, 2)
    return output if bias is None else output + bias[:, None, None]


def _pays(shape: torch.Size, outputs: int) -> bool:
    """In the direct convolution's operations. The transforms' weights were measured."""
    count, inputs, height, width = shape
    tiles = count * -(-height // TILE) * -(-width // TILE)
    cost = tiles * (6 * PLANES * inputs * outputs + 8000 * (inputs + outputs)) + 7600 * inputs * outputs
    return height * width <= MAX_PIXELS and cost < WORTHWHILE * 54 * count * height * width * inputs * outputs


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
    suits = plain and weight.shape[2:] == (3, 3) and input.ndim == 4 and input.dtype == torch.float32
    if suits and _pays(input.shape, len(weight)):
        return convolve(input, weight, bias)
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
