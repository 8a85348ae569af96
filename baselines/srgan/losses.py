"""SRGAN's objective: a VGG content loss and the log loss of a GAN. Any generator can be trained on it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from baselines.stages import DISCRIMINATOR, VGG
from bench.losses.adversarial import frozen, log_discriminator, log_generator
from bench.losses.perceptual import perceptual
from bench.recipe import GENERATOR, Batch, Networks


def discriminator_objective(networks: Networks, batch: Batch) -> dict[str, Tensor]:
    with torch.no_grad():
        fake = networks[GENERATOR](batch.lr)
    return {"discriminator": _discriminator_loss(networks, batch.hr, fake)}


@dataclass(frozen=True)
class AdversarialObjective:
    distance: Callable[[Tensor, Tensor], Tensor]
    """Between pixels, and between VGG features."""
    pixel_weight: float
    perceptual_weight: float
    adv_weight: float
    vgg_shift: bool

    def __call__(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        fake = networks[GENERATOR](batch.lr)
        losses = {}
        if self.pixel_weight:
            losses["pixel"] = self.pixel_weight * self.distance(fake, batch.hr)
        if self.perceptual_weight:
            dice = batch.dice if self.vgg_shift else None
            distance = perceptual(networks[VGG], fake, batch.hr, self.distance, dice)
            losses["perceptual"] = self.perceptual_weight * distance
        with frozen(networks[DISCRIMINATOR]) as discriminator:
            losses["adversarial"] = self.adv_weight * log_generator(discriminator(fake))
        return losses | {"discriminator": _discriminator_loss(networks, batch.hr, fake)}


def _discriminator_loss(networks: Networks, real: Tensor, fake: Tensor) -> Tensor:
    return log_discriminator(networks[DISCRIMINATOR](real), networks[DISCRIMINATOR](fake.detach()))
