"""EGAN's recipes: pre-training, the discriminator alone, then the paper's full loss."""

from dataclasses import replace
from functools import partial
from typing import Literal

from bench.losses.adversarial import named_discriminator
from bench.losses.pixel import mse
from bench.recipe import GENERATOR, Optimizer, Stage, cosine, fast_stage, linear_decay, regression
from egan.discriminator import Discriminator
from egan.losses import ADVERSARIAL_WEIGHT, DISCRIMINATOR, Objective

OWN = "egan.discriminator:Discriminator"


def recipe(
    name: Literal["fast", "paper"],
    scale: int,
    *,
    adv_weight: float = ADVERSARIAL_WEIGHT,
    adv: Literal["lsgan", "log"] = "lsgan",
    n3: float = 0.1,
    energy: Literal["mean", "sum"] = "mean",
    discriminator: str = OWN,
    discriminator_width: int = 64,
    discriminator_skips: Literal[0, 1, 2] = 2,
) -> list[Stage]:
    """The paper states Adam and its β alone, so the rates, sizes and stages of `paper` are ours too."""
    objective = Objective(adv_weight, n3, energy, adv)
    build = named_discriminator(discriminator, discriminator_width)
    if discriminator == OWN:
        build = partial(Discriminator, discriminator_width, discriminator_skips)
    judge = {DISCRIMINATOR: Optimizer("adam", 1e-4)}
    if name == "paper":
        adam = Optimizer("adam", 5e-4, cosine(500, 0.02))
        pretrain = Stage("pretrain", 90_000, regression(mse), {GENERATOR: adam}, batch=16, patch=48)
        steps, batch, patch, tuning = 10_000, 16, 48, Optimizer("adam", 5e-5)
    else:
        pretrain = fast_stage(25_000)
        steps, batch, patch, tuning = 2_000, 8, 96 // scale, Optimizer("adam", 2e-5, linear_decay)
    networks = {DISCRIMINATOR: build}
    alone = Stage("discriminator", 200, objective.discriminator_alone, judge, networks, batch, patch)
    together = {GENERATOR: tuning, **judge}
    full = replace(alone, name="adversarial", steps=steps, objective=objective, optimizers=together)
    return [pretrain, alone, replace(full, freeze_norm=True)]


def pretraining(name: Literal["fast", "paper"], scale: int) -> list[Stage]:
    return recipe(name, scale)[:1]
