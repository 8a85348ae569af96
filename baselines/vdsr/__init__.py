"""VDSR, with the authors' weights and retrained."""

from pathlib import Path

from baselines.vdsr import recipe
from baselines.vdsr.network import VDSR
from baselines.vdsr.released import read
from bench.method import Method, Released, Trained

RELEASED = Method(
    "VDSR",
    VDSR,
    color="y",
    input="bicubic",
    weights=Released(
        "weights/vdsr/VDSR_Official.mat",
        read,
        origin="the authors' model, as converted in huangzehao/caffe-vdsr",
        trained_on="the 291-image set",
        seen=("Set5",),
    ),
    options={"standardized": False},
)

RETRAINED = Method(
    "VDSR (retrained)",
    VDSR,
    color="y",
    input="bicubic",
    weights=Trained(Path(__file__).parent / "weights"),
    recipes={"fast": recipe.fast, "paper": recipe.paper},
)
