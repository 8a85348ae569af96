"""How DRRN is trained."""

from baselines.stages import resized, sgd_stage
from bench.recipe import Optimizer, Stage, fast_stage, stepped


def fast(scale: int) -> list[Stage]:
    """About 0.3 PFLOP for B1U9."""
    return [resized(fast_stage(1_800), scale, batch=8, hr_patch=36)]


def paper(scale: int) -> list[Stage]:
    """SGD on 128 patches of 31x31, from 0.1 and halved every 10 epochs.

    Ours: 50 epochs of 10,000 steps, the adjustable clipping held at its first value (0.01 over the rate),
    and one model a scale.
    """
    optimizer = Optimizer("sgd", 0.1, stepped(0.5, 0.2, 0.4, 0.6, 0.8), weight_decay=1e-4, clip=0.1)
    return [resized(sgd_stage(500_000, optimizer), scale, batch=128, hr_patch=31)]
