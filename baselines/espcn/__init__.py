"""ESPCN (Shi et al. 2016): three layers at LR size, then a pixel shuffle."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from baselines.layers import LINEAR, conv, restore, standardize, subpixel
from baselines.options import check_counts
from baselines.stages import fast_over, sgd_stage
from bench.method import Method, Trained
from bench.recipe import Optimizer, Stage, stepped


class ESPCN(nn.Sequential):
    """5-3-3 with tanh. Layers beyond the third are 3x3, at half the width."""

    def __init__(self, scale: int, *, width: int = 64, depth: int = 3) -> None:
        check_counts(scale=scale)
        check_counts(2, width=width)
        check_counts(3, depth=depth)
        half = width // 2
        shapes = [(1, width, 5), (width, half, 3), *[(half, half, 3)] * (depth - 3)]
        hidden = [layer for shape in shapes for layer in (conv(*shape, gain=LINEAR), nn.Tanh())]
        super().__init__(*hidden, subpixel(half, 1, scale, gain=0.1), nn.PixelShuffle(scale))
        self.halo = depth + 1

    def forward(self, image: Tensor) -> Tensor:
        return restore(super().forward(standardize(image)))


def fast(scale: int) -> list[Stage]:
    """About 0.03 PFLOP at x4. So small a network spends most of a step outside its convolutions."""
    return [fast_over(2e8)]


def paper(scale: int) -> list[Stage]:
    """LR patches of 17x17, at a rate that falls from 0.01 to 0.0001.

    Ours: SGD with a clipped gradient, batches of 64, and a million steps with two fixed falls in place of
    watching the loss.
    """
    optimizer = Optimizer("sgd", 0.01, stepped(0.1, 0.5, 0.75), clip=0.1)
    return [replace(sgd_stage(1_000_000, optimizer), batch=64, patch=17)]


METHOD = Method(
    "ESPCN",
    ESPCN,
    color="y",
    weights=Trained(Path(__file__).parent / "weights"),
    recipes={"fast": fast, "paper": paper},
)
