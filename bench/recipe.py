"""What a recipe is: a list of stages. One shape covers plain regression, GANs and dual regression."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor, nn

from bench.losses.pixel import charbonnier

GENERATOR = "generator"
"""The name under which a stage finds the method's own network."""


@dataclass(frozen=True)
class Batch:
    """Patches on 0..1 in the method's colour space."""

    lr: Tensor
    """What the network takes: already enlarged if the method's input is `bicubic`."""
    hr: Tensor
    unpaired: Tensor | None = None
    """LR patches that have no HR partner."""
    seed: int = 0
    """New at each step and the same on every rank: for a random choice that holds for the whole batch."""
    dice: Tensor | None = None
    """Two whole numbers drawn from `seed`, on the device: a replayed step sees no new Python value."""


Networks = Mapping[str, nn.Module]

Objective = Callable[[Networks, Batch], dict[str, Tensor]]
"""Named, weighted, scalar losses. The loop logs each, and steps every optimiser once on their sum, so an
objective itself detaches what a term must not train. It runs under autocast: compute losses in float32."""

Schedule = Callable[[int, int], float]
"""From the step (counted from 0) and the stage's length to a factor on the learning rate."""


def constant(step: int, steps: int) -> float:
    return 1.0


def linear_decay(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero over the last 70%."""
    return min((step + 1) / min(50, steps / 10), 1.0, (steps - step) / (0.7 * steps))


def cosine(warmup: int, floor: float) -> Schedule:
    """Warm up, then half a cosine down to `floor` times the rate."""

    def schedule(step: int, steps: int) -> float:
        rise = min(1.0, (step + 1) / max(1, min(warmup, steps / 10)))
        return rise * (floor + (1 - floor) * (1 + math.cos(math.pi * step / steps)) / 2)

    return schedule


def stepped(factor: float, *at: float) -> Schedule:
    """Multiply by `factor` at each of these fractions of the stage."""
    return lambda step, steps: factor ** sum(step >= fraction * steps for fraction in at)


@dataclass(frozen=True)
class Optimizer:
    kind: Literal["adam", "sgd", "muon"]
    rate: float
    schedule: Schedule = constant
    weight_decay: float = 0.0
    clip: float | None = None
    """The largest norm that the network's gradient may have."""


FAST = Optimizer("muon", 1.2e-3, linear_decay, weight_decay=0.1)


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    objective: Objective
    optimizers: Mapping[str, Optimizer]
    """By network name. A network without one is frozen and in evaluation mode during this stage."""
    networks: Mapping[str, Callable[[], nn.Module]] = field(default_factory=dict)
    """Builders of the networks besides the generator. A name that an earlier stage built carries over."""
    batch: int = 16
    patch: int = 32
    """The side of a patch, in LR pixels."""
    unpaired: int = 0
    """Unpaired patches per batch. Such a stage runs only when the user gives unpaired pictures."""
    augment: bool = True
    freeze_norm: bool = False
    """Keep the generator's batch-norm statistics fixed."""


def regression(loss: Callable[[Tensor, Tensor], Tensor]) -> Objective:
    """The objective of a method that has one pixel loss and nothing else."""
    return lambda networks, batch: {"pixel": loss(networks[GENERATOR](batch.lr), batch.hr)}


def fast_stage(steps: int, objective: Objective | None = None) -> Stage:
    """The tuned pre-training stage that every `fast` recipe starts from; vary it with `replace`."""
    return Stage(
        "pretrain", steps, objective or regression(charbonnier), {GENERATOR: FAST}, batch=32, patch=16
    )
