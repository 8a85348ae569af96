"""The second paper's dual-regression U-Net, before and after its adversarial fine-tuning."""

from pathlib import Path

from baselines.dual_regression.primal import PrimalNet
from baselines.dual_regression.recipe import GAN_RECIPES, RECIPES
from bench.method import Method, Trained

WEIGHTS = Path(__file__).parent / "weights"

METHOD = Method("Dual regression", PrimalNet, weights=Trained(WEIGHTS), recipes=RECIPES)

GAN = Method(
    "Dual regression (GAN)",
    PrimalNet,
    weights=Trained(WEIGHTS, "gan_x{scale}.safetensors"),
    recipes=GAN_RECIPES,
)
