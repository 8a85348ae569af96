"""How SRResNet is trained, and then turned into SRGAN."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from baselines.options import check_choice, check_counts, check_switches, check_weights
from baselines.srgan.losses import AdversarialObjective, discriminator_objective
from baselines.stages import DISCRIMINATOR, VGG, discriminator_alone, fast_over, resized
from bench.losses.adversarial import named_discriminator
from bench.losses.perceptual import VGG19, VGGFeatures
from bench.losses.pixel import l1, mse
from bench.recipe import GENERATOR, Optimizer, Schedule, Stage, linear_decay, regression, stepped

DISTANCES = {"l1": l1, "mse": mse}


def fast(scale: int) -> list[Stage]:
    """About 1.3 PFLOP at x4."""
    return [fast_over(1e8)]


def paper(scale: int) -> list[Stage]:
    """Adam at 1e-4 on the MSE of 16 patches of 96x96, for a million steps."""
    stage = Stage("pretrain", 1_000_000, regression(mse), {GENERATOR: Optimizer("adam", 1e-4)})
    return [resized(stage, scale, batch=16, hr_patch=96)]


def _gan(
    pretrain: Callable[[int], list[Stage]],
    schedule: Schedule,
    scale: int,
    *,
    distance: Literal["l1", "mse"] = "l1",
    pixel_weight: float = 1.0,
    perceptual_weight: float = 0.01,
    adv_weight: float = 1.5e-2,
    vgg: str = VGG19,
    vgg_rectified: bool = False,
    vgg_shift: bool = True,
    discriminator: str = "baselines.srgan:Discriminator",
    discriminator_width: int = 64,
    discriminator_steps: int = 200,
    discriminator_rate: float = 1e-4,
    adv_steps: int = 2_000,
    adv_rate: float = 3e-4,
    adv_batch: int = 8,
    adv_patch: int = 96,
    freeze_norm: bool = True,
) -> list[Stage]:
    check_choice("distance", distance, DISTANCES)
    check_weights(pixel_weight=pixel_weight, perceptual_weight=perceptual_weight, adv_weight=adv_weight)
    check_weights(discriminator_rate=discriminator_rate, adv_rate=adv_rate)
    check_switches(vgg_rectified=vgg_rectified, vgg_shift=vgg_shift, freeze_norm=freeze_norm)
    check_counts(discriminator_width=discriminator_width, adv_steps=adv_steps, adv_batch=adv_batch)
    check_counts(0, discriminator_steps=discriminator_steps)
    check_counts(32, adv_patch=adv_patch)

    networks = {DISCRIMINATOR: named_discriminator(discriminator, discriminator_width)}
    if perceptual_weight:
        networks[VGG] = partial(VGGFeatures, vgg, rectified=vgg_rectified)
    objective = AdversarialObjective(
        DISTANCES[distance], pixel_weight, perceptual_weight, adv_weight, vgg_shift
    )
    optimizers = {
        GENERATOR: Optimizer("adam", adv_rate, schedule),
        DISCRIMINATOR: Optimizer("adam", discriminator_rate, schedule),
    }
    adversarial = Stage("adversarial", adv_steps, objective, optimizers, networks, freeze_norm=freeze_norm)
    adversarial = resized(adversarial, scale, batch=adv_batch, hr_patch=adv_patch)
    alone = discriminator_alone(adversarial, discriminator_steps, discriminator_objective)
    return [stage for stage in (*pretrain(scale), alone, adversarial) if stage.steps]


fast_gan = partial(_gan, fast, linear_decay)
"""Unlike the paper's, it keeps a pixel term: in a short run nothing else holds the colours in place."""

paper_gan = partial(
    _gan,
    paper,
    stepped(0.1, 0.5),
    distance="mse",
    pixel_weight=0.0,
    perceptual_weight=1 / 12.75**2,
    adv_weight=1e-3,
    vgg_rectified=True,
    vgg_shift=False,
    discriminator_steps=0,
    adv_steps=200_000,
    adv_rate=1e-4,
    adv_batch=16,
    freeze_norm=False,
)
"""SRGAN-VGG54: 100,000 steps at 1e-4 and as many at 1e-5, with the features divided by 12.75.

Ours: both networks step on the same batch at once, and VGG19 has torchvision's weights and input range.
"""
