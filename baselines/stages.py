"""What the recipes share: patches measured at full size, Caffe-style SGD, and a discriminator's start."""

import math
from dataclasses import replace

from torch import Tensor

from bench.recipe import GENERATOR, Objective, Optimizer, Stage, constant, fast_stage, regression

DISCRIMINATOR, VGG = "discriminator", "vgg"


def fast_over(pixels: float) -> Stage:
    """The `fast` stage, long enough to see this many LR pixels: a budget that outlasts a change of batch."""
    stage = fast_stage(1)
    return replace(stage, steps=int(round(pixels / (stage.batch * stage.patch**2), -3)))


def resized(stage: Stage, scale: int, *, batch: int, hr_patch: int) -> Stage:
    """`stage` on patches of at least `hr_patch` HR pixels a side, so that a step's cost is fixed."""
    return replace(stage, batch=batch, patch=math.ceil(hr_patch / scale))


def euclidean(output: Tensor, target: Tensor) -> Tensor:
    """Half the summed squared error of a patch. The papers' SGD rates assume this reduction."""
    return (output.float() - target).square().sum((-3, -2, -1)).mean() / 2


def sgd_stage(steps: int, optimizer: Optimizer) -> Stage:
    return Stage("pretrain", steps, regression(euclidean), {GENERATOR: optimizer})


def discriminator_alone(adversarial: Stage, steps: int, objective: Objective) -> Stage:
    """The stage before `adversarial`, which gives the generator a critic worth listening to."""
    optimizer = replace(adversarial.optimizers[DISCRIMINATOR], schedule=constant)
    return replace(
        adversarial,
        name="discriminator",
        steps=steps,
        objective=objective,
        optimizers={DISCRIMINATOR: optimizer},
        networks={DISCRIMINATOR: adversarial.networks[DISCRIMINATOR]},
    )
