"""The optimisers that a recipe can name."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

from bench.recipe import Optimizer

MUON_MIN_WIDTH = 16
MUON_MOMENTUM = 0.95
ADAM_BESIDE_MUON = 2.0
"""Biases, gains and the thin first and last layers take Adam, at this multiple of the rate."""


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al. 2024). Unlike torch's, it takes kernels, and batches them."""

    def __init__(
        self, kernels: list[nn.Parameter], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for kernel in group["params"]:
            if kernel.grad is not None:
                if not self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
                alike[kernel.shape].append(kernel)
        for kernels in alike.values():
            gradients = [cast(Tensor, kernel.grad) for kernel in kernels]
            momenta = [self.state[kernel]["momentum"] for kernel in kernels]
            torch._foreach_lerp_(momenta, gradients, 1 - MUON_MOMENTUM)
            ahead = torch._foreach_lerp(gradients, momenta, MUON_MOMENTUM)
            # Flattened in channels-last order, which needs no copy.
            directions = torch.stack([x.movedim(1, -1) for x in ahead]).to(self.dtype)
            updates = orthogonalize(directions.flatten(2)).reshape(directions.shape)
            # This gives every update an RMS of a quarter of the rate, about what Adam's has.
            size = 0.25 * math.sqrt(max(directions.flatten(2).shape[1:]))
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(kernels, updates.float().movedim(-1, 2).unbind(), alpha=group["lr"] * size)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values of each matrix to between 0.7 and 1.2."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-20)).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        step = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        step.diagonal(dim1=1, dim2=2).add_(3.4445)
        x = step @ x
    return x


def _is_hidden_kernel(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= MUON_MIN_WIDTH


def make_optimizers(spec: Optimizer, network: nn.Module, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if spec.kind == "adam":
        return [torch.optim.Adam(parameters, spec.rate, weight_decay=spec.weight_decay, fused=True)]
    if spec.kind == "sgd":
        return [torch.optim.SGD(parameters, spec.rate, momentum=0.9, weight_decay=spec.weight_decay)]
    optimizers: list[torch.optim.Optimizer] = []
    if kernels := [parameter for parameter in parameters if _is_hidden_kernel(parameter)]:
        optimizers.append(Muon(kernels, spec.rate, spec.weight_decay, dtype))
    if rest := [parameter for parameter in parameters if not _is_hidden_kernel(parameter)]:
        optimizers.append(
            torch.optim.Adam(rest, ADAM_BESIDE_MUON * spec.rate, (0.9, 0.99), 1e-12, fused=True)
        )
    return optimizers
