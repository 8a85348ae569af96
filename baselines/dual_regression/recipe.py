"""How the dual-regression net is trained: on pairs, then on unpaired pictures too, then adversarially."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, cast

from torch import nn

from baselines.dual_regression.capsules import CapsuleDiscriminator
from baselines.dual_regression.dual import BicubicDual, DualNets
from baselines.dual_regression.losses import CONTESTS, DUAL, AdversarialObjective, DualObjective
from baselines.options import check_choice, check_counts, check_switches, check_weights
from baselines.stages import DISCRIMINATOR, VGG, discriminator_alone, fast_over, resized
from bench.losses.perceptual import VGG19, VGGFeatures
from bench.losses.pixel import charbonnier, l1, mse
from bench.recipe import FAST, GENERATOR, Optimizer, Stage, regression, stepped

PIXEL_LOSSES = {"l1": l1, "mse": mse, "charbonnier": charbonnier}
PixelLoss = Literal["l1", "mse", "charbonnier"]

DUAL_RATE = 3e-4
"""The dual nets' highest rate. They work on raw pixels, where a larger step is several grey levels."""


@dataclass(frozen=True)
class Preset:
    pretrain: Stage
    """All but its objective."""
    adapt_steps: int
    adapt: Optimizer


def _paper(steps: int, batch: int, optimizer: Optimizer) -> Preset:
    """Ours: the loss, a patch of 48 in both recipes, and all of the adaptation."""
    pretrain = Stage("pretrain", steps, regression(l1), {GENERATOR: optimizer}, batch=batch, patch=48)
    return Preset(pretrain, 10_000, Optimizer("adam", 1e-5))


QUICK = Preset(fast_over(2e8), 1_000, replace(FAST, rate=FAST.rate / 10))
"""About 1.8 PFLOP at x4."""

RECIPE_1 = _paper(200_000, 18, Optimizer("adam", 1e-4, stepped(0.2, 30 / 200, 50 / 200, 80 / 200)))
"""200 epochs, with the rate cut to a fifth after 30, 50 and 80. Ours: an epoch is 1,000 steps."""

RECIPE_2 = _paper(1_000_000, 16, Optimizer("adam", 1e-4, stepped(0.5, 500 / 1000)))
"""The rate is halved every 500 epochs. Ours: recipe 1's starting rate, and 1,000 epochs of 1,000 steps."""


def _regression(
    preset: Preset,
    scale: int,
    *,
    pixel_loss: PixelLoss = "l1",
    dual: Literal["learned", "bicubic"] = "learned",
    dual_weight: float = 0.1,
    unpaired_weight: float = 0.1,
) -> list[Stage]:
    """With `dual_weight=0` there is no loop, and so nothing to adapt with."""
    duals: dict[str, Callable[[], nn.Module]] = {"learned": partial(DualNets, scale), "bicubic": BicubicDual}
    check_choice("pixel_loss", pixel_loss, PIXEL_LOSSES)
    check_choice("dual", dual, duals)
    check_weights(dual_weight=dual_weight, unpaired_weight=unpaired_weight)

    objective = DualObjective(PIXEL_LOSSES[pixel_loss], dual_weight, unpaired_weight)
    pretrain = replace(preset.pretrain, objective=objective)
    if not dual_weight:
        return [pretrain]
    pretrain = replace(pretrain, networks={DUAL: duals[dual]})
    adapt = replace(pretrain, name="adapt", steps=preset.adapt_steps, batch=11, unpaired=5)
    learned = dual == "learned"
    return [
        replace(pretrain, optimizers=_optimizers(pretrain.optimizers[GENERATOR], learned)),
        replace(adapt, optimizers=_optimizers(preset.adapt, learned)),
    ]


def _optimizers(primal: Optimizer, dual_learns: bool) -> dict[str, Optimizer]:
    dual = Optimizer("adam", min(primal.rate, DUAL_RATE), primal.schedule)
    return {GENERATOR: primal, DUAL: dual} if dual_learns else {GENERATOR: primal}


def _gan(
    preset: Preset,
    scale: int,
    *,
    pixel_loss: PixelLoss = "l1",
    dual: Literal["learned", "bicubic"] = "learned",
    dual_weight: float = 0.1,
    unpaired_weight: float = 0.1,
    adv: Literal["margin", "lsgan"] = "margin",
    perceptual_weight: float = 0.05,
    adv_weight: float = 5e-3,
    vector_weight: float = 1e-4,
    vgg: str = VGG19,
    vgg_shift: bool = False,
    discriminator_width: int = 32,
    discriminator_steps: int = 200,
    discriminator_rate: float = 1e-4,
    adv_steps: int = 100_000,
    adv_rate: float = 1e-4,
    adv_batch: int = 16,
    adv_patch: int = 192,
) -> list[Stage]:
    """Fine-tuning from the PSNR model. The paper gives none of its weights, rates or lengths."""
    check_choice("adv", adv, CONTESTS)
    check_weights(perceptual_weight=perceptual_weight, adv_weight=adv_weight, vector_weight=vector_weight)
    check_weights(discriminator_rate=discriminator_rate, adv_rate=adv_rate)
    check_counts(discriminator_width=discriminator_width, adv_steps=adv_steps, adv_batch=adv_batch)
    check_counts(0, discriminator_steps=discriminator_steps)
    check_counts(32, adv_patch=adv_patch)
    check_switches(vgg_shift=vgg_shift)
    stages = _regression(
        preset,
        scale,
        pixel_loss=pixel_loss,
        dual=dual,
        dual_weight=dual_weight,
        unpaired_weight=unpaired_weight,
    )
    pretrain = stages[0]

    networks = dict(pretrain.networks)
    networks[DISCRIMINATOR] = partial(CapsuleDiscriminator, discriminator_width)
    if perceptual_weight:
        networks[VGG] = partial(VGGFeatures, vgg)
    schedule = preset.adapt.schedule
    optimizers = _optimizers(Optimizer("adam", adv_rate, schedule), DUAL in pretrain.optimizers)
    optimizers[DISCRIMINATOR] = Optimizer("adam", discriminator_rate, schedule)
    loop = cast(DualObjective, pretrain.objective)
    objective = AdversarialObjective(
        loop, CONTESTS[adv], perceptual_weight, adv_weight, vector_weight, vgg_shift
    )
    adversarial = Stage("adversarial", adv_steps, objective, optimizers, networks)
    adversarial = resized(adversarial, scale, batch=adv_batch, hr_patch=adv_patch)
    alone = discriminator_alone(adversarial, discriminator_steps, objective.discriminator_only)
    return [stage for stage in (*stages, alone, adversarial) if stage.steps]


RECIPES = {
    "fast": partial(_regression, QUICK, pixel_loss="charbonnier"),
    "paper": partial(_regression, RECIPE_2),
    "paper1": partial(_regression, RECIPE_1),
}

GAN_RECIPES = {
    "fast": partial(
        _gan,
        QUICK,
        pixel_loss="charbonnier",
        perceptual_weight=0.01,
        adv_weight=3e-2,
        vgg_shift=True,
        adv_steps=2_000,
        adv_rate=3e-4,
        adv_batch=8,
        adv_patch=96,
    ),
    "paper": partial(_gan, RECIPE_2),
    "paper1": partial(_gan, RECIPE_1),
}
