"""SRCNN, with the authors' weights and retrained."""

from baselines.srcnn.network import SRCNN
from baselines.srcnn.released import read
from bench.method import Method, Released

RELEASED = Method(
    "SRCNN",
    SRCNN,
    color="y",
    input="bicubic",
    weights=Released("weights/srcnn/x{scale}.mat", read, "the authors' 9-5-5 model", "ImageNet"),
    options={"standardized": False},
)
