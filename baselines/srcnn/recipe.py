"""How SRCNN is trained."""

from baselines.stages import resized, sgd_stage
from bench.recipe import Optimizer, Stage, fast_stage


def fast(scale: int) -> list[Stage]:
    """About 0.3 PFLOP."""
    return [resized(fast_stage(20_000), scale, batch=8, hr_patch=72)]


def paper(scale: int) -> list[Stage]:
    """SGD at 1e-4 on 33x33 patches, for 8e8 samples.

    Ours: batches of 128, and a clipped gradient in place of the last layer's smaller rate.
    """
    stage = sgd_stage(6_250_000, Optimizer("sgd", 1e-4, clip=1.0))
    return [resized(stage, scale, batch=128, hr_patch=33)]
