"""The objectives: the closed loop, and adversarial fine-tuning on top of it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor

from baselines.dual_regression.capsules import FAKE, REAL, margin_loss, scores, vector_loss
from baselines.dual_regression.dual import shrink
from baselines.dual_regression.primal import PrimalNet
from baselines.stages import DISCRIMINATOR, VGG
from bench.losses.adversarial import frozen, least_squares_discriminator, least_squares_generator
from bench.losses.perceptual import perceptual
from bench.losses.pixel import l1
from bench.recipe import GENERATOR, Batch, Networks

DUAL = "dual"


@dataclass(frozen=True)
class DualObjective:
    """Σ loss(y_k, t_k) + dual_weight · Σ loss(D_k(y_k), t_{k-1}), with t_k the target at level k.

    The paper never writes this loss down; it is Guo et al.'s. An unpaired patch has no target but itself,
    so it adds only the loop from its output back down to LR size.
    """

    loss: Callable[[Tensor, Tensor], Tensor]
    dual_weight: float
    unpaired_weight: float

    def __call__(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        return self.evaluate(networks, batch)[1]

    def evaluate(self, networks: Networks, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The paired patches' HR output, and the losses."""
        primal = cast(PrimalNet, networks[GENERATOR])
        levels = {image.shape[-1] // batch.lr.shape[-1]: image for image in primal.levels(batch.lr)}
        _, *middle, scale = levels
        targets = {1: batch.lr, scale: batch.hr} | {size: shrink(batch.hr, scale // size) for size in middle}

        losses = {"pixel": torch.stack([self.loss(levels[size], targets[size]) for size in levels]).sum()}
        if self.dual_weight:
            loops = [
                self.loss(networks[DUAL](levels[size], size, lower), targets[lower])
                for lower, size in pairwise(levels)
            ]
            losses["dual"] = self.dual_weight * torch.stack(loops).sum()
        if self.unpaired_weight and batch.unpaired is not None:
            returned = networks[DUAL](primal(batch.unpaired), scale, 1)
            losses["unpaired"] = self.unpaired_weight * self.loss(returned, batch.unpaired)
        return levels[scale], losses


@dataclass(frozen=True)
class Contest:
    """The two sides' losses, on the capsule discriminator's vectors."""

    generator: Callable[[Tensor], Tensor]
    discriminator: Callable[[Tensor, Tensor], Tensor]


CONTESTS = {
    "margin": Contest(
        lambda fake: margin_loss(fake, REAL),
        lambda real, fake: margin_loss(real, REAL) + margin_loss(fake, FAKE),
    ),
    "lsgan": Contest(
        lambda fake: least_squares_generator(scores(fake)[:, REAL]),
        lambda real, fake: least_squares_discriminator(scores(real)[:, REAL], scores(fake)[:, REAL]),
    ),
}


@dataclass(frozen=True)
class AdversarialObjective:
    """The closed loop, plus the perceptual loss, Eq. 5 and Eq. 6."""

    regression: DualObjective
    contest: Contest
    perceptual_weight: float
    adv_weight: float
    vector_weight: float
    vgg_shift: bool

    def __call__(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        output, losses = self.regression.evaluate(networks, batch)
        discriminator = networks[DISCRIMINATOR]
        real = discriminator(batch.hr)
        with frozen(discriminator):
            fake = discriminator(output)
        if self.perceptual_weight:
            distance = perceptual(networks[VGG], output, batch.hr, l1, batch.dice if self.vgg_shift else None)
            losses["perceptual"] = self.perceptual_weight * distance
        return losses | {
            "adversarial": self.adv_weight * self.contest.generator(fake),
            "vector": self.vector_weight * vector_loss(fake, real),
            "discriminator": self.contest.discriminator(real, discriminator(output.detach())),
        }

    def discriminator_only(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            output = networks[GENERATOR](batch.lr)
        discriminator = networks[DISCRIMINATOR]
        return {"discriminator": self.contest.discriminator(discriminator(batch.hr), discriminator(output))}
