"""EGAN's objective: content, least-squares adversarial and energy terms (Eq. 13-16)."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from bench.losses import adversarial
from bench.losses.pixel import mse
from bench.recipe import GENERATOR, Batch, Networks

DISCRIMINATOR = "discriminator"

ADVERSARIAL_WEIGHT = 0.1 / (3 * 96 * 96)
"""Eq. 13 weighs one adversarial term by 0.1 against sums over a patch, read as 96×96. Ours are means."""

OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1))
"""With their opposites, the 16 neighbours of Eq. 14: the adjacent pixels and the knight's moves."""

TIE = math.exp(-0.5)
"""The gate of Eq. 15 gives equal neighbours this energy in place of 1. It never changes the gradient."""


class _Energy(torch.autograd.Function):
    """The gradient is gathered beside the value, which saves autograd 16 padded copies of the image."""

    @staticmethod
    def forward(ctx: Any, image: Tensor) -> Tensor:
        height, width = image.shape[-2:]
        sums, slopes, pairs = [], torch.zeros_like(image), 0
        for down, across in OFFSETS:
            left, right = max(0, -across), max(0, across)
            here = ..., slice(height - down), slice(left, width - right)
            there = ..., slice(down, None), slice(right, width - left)
            difference = image[here] - image[there]
            energies = (difference * difference).mul_(-0.5).exp_()
            ties = difference.numel() - difference.count_nonzero()
            sums.append(energies.sum() + (TIE - 1) * ties)
            slopes[here].addcmul_(energies, difference, value=-1)
            slopes[there].addcmul_(energies, difference)
            pairs += difference.numel()
        ctx.save_for_backward(slopes.div_(pairs))
        return torch.stack(sums).sum() / pairs

    @staticmethod
    def backward(ctx: Any, *gradient: Tensor) -> Tensor:
        return gradient[0] * ctx.saved_tensors[0]


def energy(image: Tensor) -> Tensor:
    """Eq. 14 with a = b = 1, as a mean over every pair of neighbours inside the image, in each channel."""
    return _Energy.apply(image.float())


@dataclass(frozen=True)
class Objective:
    adv_weight: float = ADVERSARIAL_WEIGHT
    n3: float = 0.1
    energy: Literal["mean", "sum"] = "mean"
    """Over a pixel's 16 neighbours. The paper prints a sum, under which the best image is noise."""
    adv: Literal["lsgan", "log"] = "lsgan"

    def __call__(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        output = networks[GENERATOR](batch.lr)
        with adversarial.frozen(networks[DISCRIMINATOR]) as judge:
            logit = judge(output)
        if self.adv == "lsgan":
            fooling = adversarial.least_squares_generator(logit.sigmoid())
        else:
            fooling = adversarial.log_generator(logit)
        neighbours = 2 * len(OFFSETS) if self.energy == "sum" else 1
        return {
            "content": mse(output, batch.hr),
            "adversarial": self.adv_weight * fooling,
            # Nearly all of the energy is the constant 1, which would hide its movement in the log.
            "energy": self.n3 * neighbours * (energy(output) - 1),
            DISCRIMINATOR: self._judging(networks, batch.hr, output.detach()),
        }

    def discriminator_alone(self, networks: Networks, batch: Batch) -> dict[str, Tensor]:
        return {DISCRIMINATOR: self._judging(networks, batch.hr, networks[GENERATOR](batch.lr).detach())}

    def _judging(self, networks: Networks, real: Tensor, fake: Tensor) -> Tensor:
        real, fake = networks[DISCRIMINATOR](real), networks[DISCRIMINATOR](fake)
        if self.adv == "lsgan":
            return adversarial.least_squares_discriminator(real.sigmoid(), fake.sigmoid())
        return adversarial.log_discriminator(real, fake)
