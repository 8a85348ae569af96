"""EGAN: a generator with a Laplacian-pyramid input and convolutional skips, trained with an energy loss."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.method import Method, Trained
from egan.generator import Generator
from egan.recipe import pretraining, recipe
from egan.skips import compact

WEIGHTS = Path(__file__).parent / "weights"

METHOD = Method(
    "EGAN",
    Generator,
    weights=Trained(WEIGHTS),
    recipes={"fast": partial(recipe, "fast"), "paper": partial(recipe, "paper")},
    compact=compact,
)

PRETRAINED = replace(
    METHOD,
    title="EGAN (pixel loss)",
    weights=Trained(WEIGHTS, "pretrain_x{scale}.safetensors"),
    recipes={"fast": partial(pretraining, "fast"), "paper": partial(pretraining, "paper")},
)
