"""SRCNN (Dong et al. 2016): patch extraction, non-linear mapping and reconstruction, 9-5-5."""

from typing import Literal

import torch
from torch import Tensor, nn

from baselines.layers import INPUT_GAIN, conv, restore, standardize
from baselines.options import check_choice, check_counts, check_switches


class SRCNN(nn.Module):
    """Layers beyond the third are 3x3 mapping layers. `standardized` centres and scales the image.

    The authors' weights expect `replicate` padding, whose backward pass doubles the cost of a step on a CPU.
    """

    def __init__(
        self,
        scale: int,
        *,
        width: int = 64,
        depth: int = 3,
        standardized: bool = True,
        padding: Literal["zeros", "replicate"] = "zeros",
    ) -> None:
        super().__init__()
        check_counts(2, width=width)
        check_counts(3, depth=depth)
        check_switches(standardized=standardized)
        check_choice("padding", padding, ("zeros", "replicate"))
        half = width // 2
        shapes = [(1, width, 9), (width, half, 5), *[(half, half, 3)] * (depth - 3), (half, 1, 5)]
        layers = [conv(*shape, padding=padding) for shape in shapes]
        _start_as_identity(layers, offset=INPUT_GAIN / 2 if standardized else 0.0)
        self.layers = nn.ModuleList(layers)
        self.standardized = standardized
        self.halo = sum(size // 2 for *_, size in shapes)

    def forward(self, image: Tensor) -> Tensor:
        features = standardize(image) if self.standardized else image
        *hidden, last = self.layers
        for layer in hidden:
            features = layer(features).relu_()
        return restore(last(features)) if self.standardized else last(features).float()


@torch.no_grad()
def _start_as_identity(layers: list[nn.Conv2d], offset: float) -> None:
    """There is no global residual, so channel 0 carries the image, lifted by `offset` to clear the ReLUs."""
    for layer in layers:
        middle = layer.kernel_size[0] // 2
        layer.weight[0] = 0
        layer.weight[0, 0, middle, middle] = 1
    for layer in layers[1:]:
        layer.weight[1:, 0] = 0
    layers[0].get_parameter("bias")[0] = offset
    layers[-1].get_parameter("bias")[0] = -offset
