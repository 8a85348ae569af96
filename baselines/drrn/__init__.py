"""DRRN: B1U25 with a third party's weights, and B1U9 retrained."""

from pathlib import Path

from baselines.drrn import recipe
from baselines.drrn.network import DRRN
from baselines.drrn.released import read
from bench.method import Method, Released, Trained

RELEASED = Method(
    "DRRN",
    DRRN,
    color="y",
    input="bicubic",
    weights=Released(
        "weights/drrn/DRRN-B1U25-0000.params",
        read,
        origin="B1U25 without batch norm or biases, trained by a third party (jt827859032)",
        trained_on="the 291-image set",
        seen=("Set5",),
    ),
    options={"batch_norm": False, "bias": False, "standardized": False},
)

RETRAINED = Method(
    "DRRN (B1U9, retrained)",
    DRRN,
    color="y",
    input="bicubic",
    weights=Trained(Path(__file__).parent / "weights"),
    options={"units": 9},
    recipes={"fast": recipe.fast, "paper": recipe.paper},
)
