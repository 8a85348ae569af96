"""SRCNN, with the authors' weights and retrained."""

from pathlib import Path

from baselines.srcnn import recipe
from baselines.srcnn.network import SRCNN
from baselines.srcnn.released import read
from bench.method import Method, Released, Trained

RELEASED = Method(
    "SRCNN",
    SRCNN,
    color="y",
    input="bicubic",
    weights=Released("weights/srcnn/x{scale}.mat", read, "the authors' 9-5-5 model", "ImageNet"),
    options={"standardized": False, "padding": "replicate"},
)

RETRAINED = Method(
    "SRCNN (retrained)",
    SRCNN,
    color="y",
    input="bicubic",
    weights=Trained(Path(__file__).parent / "weights"),
    recipes={"fast": recipe.fast, "paper": recipe.paper},
)
