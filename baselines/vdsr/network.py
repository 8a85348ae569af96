"""VDSR (Kim et al. 2016): twenty 3x3 layers that predict what bicubic interpolation misses."""

from torch import Tensor, nn

from baselines.layers import add_detail, conv, near_identity, standardize
from baselines.options import check_counts, check_switches


class VDSR(nn.Module):
    """`standardized` centres and scales the input, and scales the residual."""

    def __init__(self, scale: int, *, width: int = 64, depth: int = 20, standardized: bool = True) -> None:
        super().__init__()
        check_counts(width=width)
        check_counts(2, depth=depth)
        check_switches(standardized=standardized)
        hidden = [near_identity(width, gain=0.25) for _ in range(depth - 2)]
        self.layers = nn.ModuleList([conv(1, width), *hidden, conv(width, 1, gain=0)])
        self.standardized = standardized
        self.halo = depth

    def forward(self, image: Tensor) -> Tensor:
        features = standardize(image) if self.standardized else image
        *hidden, last = self.layers
        for layer in hidden:
            features = layer(features).relu_()
        return add_detail(image, last(features)) if self.standardized else image + last(features)
