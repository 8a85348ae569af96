"""How VDSR is trained."""

from baselines.stages import resized, sgd_stage
from bench.recipe import Optimizer, Stage, fast_stage, stepped


def fast(scale: int) -> list[Stage]:
    """About 0.3 PFLOP."""
    return [resized(fast_stage(4_000), scale, batch=8, hr_patch=48)]


def paper(scale: int) -> list[Stage]:
    """SGD on 64 patches of 41x41 for 9,960 steps, from 0.1 and a tenth of that after each quarter.

    Ours: a fixed bound on the gradient's norm in place of the adjustable one, and one model a scale.
    """
    optimizer = Optimizer("sgd", 0.1, stepped(0.1, 0.25, 0.5, 0.75), weight_decay=1e-4, clip=0.1)
    return [resized(sgd_stage(9_960, optimizer), scale, batch=64, hr_patch=41)]
