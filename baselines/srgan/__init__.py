"""SRResNet and SRGAN: one generator, trained on a pixel loss and then adversarially."""

from dataclasses import replace
from pathlib import Path

from baselines.srgan import recipe
from baselines.srgan.discriminator import Discriminator
from baselines.srgan.generator import SRResNet
from bench.method import Method, Trained

__all__ = ["SRGAN", "SRRESNET", "Discriminator", "SRResNet"]

WEIGHTS = Path(__file__).parent / "weights"

SRRESNET = Method(
    "SRResNet",
    SRResNet,
    weights=Trained(WEIGHTS, "srresnet_x{scale}.safetensors"),
    # EGAN and the dual-regression net start from bicubic; in a short run it would be unfair not to.
    options={"global_residual": True},
    recipes={"fast": recipe.fast, "paper": recipe.paper},
)

SRGAN = replace(
    SRRESNET,
    title="SRGAN",
    weights=Trained(WEIGHTS, "srgan_x{scale}.safetensors"),
    recipes={"fast": recipe.fast_gan, "paper": recipe.paper_gan},
)
