"""DRCN, reduced from its paper's 256 filters to 64."""

from pathlib import Path

from baselines.drcn import recipe
from baselines.drcn.network import DRCN
from bench.method import Method, Trained

METHOD = Method(
    "DRCN (64 filters)",
    DRCN,
    color="y",
    input="bicubic",
    weights=Trained(Path(__file__).parent / "weights"),
    options={"width": 64},
    recipes={"fast": recipe.fast, "paper": recipe.paper},
)
