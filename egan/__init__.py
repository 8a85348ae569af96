"""EGAN: a generator with a Laplacian-pyramid input and convolutional skips, trained with an energy loss."""

from functools import partial
from pathlib import Path

from bench.method import Method, Trained
from egan.generator import Generator
from egan.recipe import recipe

METHOD = Method(
    "EGAN",
    Generator,
    weights=Trained(Path(__file__).parent / "weights"),
    recipes={"fast": partial(recipe, "fast"), "paper": partial(recipe, "paper")},
)
