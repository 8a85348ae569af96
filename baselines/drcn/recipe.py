"""How DRCN is trained: with recursive supervision, a loss on every recursion as well as on their average."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from torch import Tensor

from baselines.drcn.network import DRCN
from baselines.stages import euclidean, resized
from bench.errors import InputError
from bench.losses.pixel import charbonnier
from bench.recipe import GENERATOR, Batch, Networks, Objective, Optimizer, Stage, fast_stage, stepped


def supervised(loss: Callable[[Tensor, Tensor], Tensor], alpha: float) -> Objective:
    """`alpha` is the share of the single recursions in the loss."""
    if not isinstance(alpha, int | float) or not 0 <= alpha <= 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}")

    def objective(networks: Networks, batch: Batch) -> dict[str, Tensor]:
        network = cast(DRCN, networks[GENERATOR])
        predictions = network.predictions(batch.lr)
        return {
            "pixel": (1 - alpha) * loss(network.average(predictions), batch.hr),
            "recursions": alpha * loss(predictions, batch.hr),
        }

    return objective


def fast(scale: int, *, alpha: float = 0.25) -> list[Stage]:
    """About 0.3 PFLOP for 64 filters."""
    stage = fast_stage(2_200, supervised(charbonnier, alpha))
    # A step on the shared kernel compounds over the recursions, and no norm absorbs it.
    gentler = replace(stage.optimizers[GENERATOR], rate=stage.optimizers[GENERATOR].rate / 3)
    return [resized(replace(stage, optimizers={GENERATOR: gentler}), scale, batch=8, hr_patch=48)]


def paper(scale: int, *, alpha: float = 0.5) -> list[Stage]:
    """SGD on 64 patches of 41x41, at a rate that falls in tenths from 0.01 to 1e-6.

    Ours: 500,000 steps with evenly spaced falls in place of watching the validation error, a fixed `alpha`
    in place of a decaying one, and a clipped gradient.
    """
    optimizer = Optimizer("sgd", 0.01, stepped(0.1, 0.2, 0.4, 0.6, 0.8), weight_decay=1e-4, clip=0.1)
    stage = Stage("pretrain", 500_000, supervised(euclidean, alpha), {GENERATOR: optimizer})
    return [resized(stage, scale, batch=64, hr_patch=41)]
