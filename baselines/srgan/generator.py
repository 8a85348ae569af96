"""SRResNet (Ledig et al. 2017), which is also SRGAN's generator."""

import math

from torch import Tensor, nn

from baselines.layers import add_detail, conv, factors, restore, standardize, subpixel
from baselines.options import check_counts, check_switches
from bench.layers import PReLU, enlarge, fold_norm


class ConvNorm(nn.Module):
    def __init__(self, width: int, gain: float = 1.0) -> None:
        super().__init__()
        self.conv = conv(width, width, bias=False)
        self.norm = nn.BatchNorm2d(width)
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features))

    def fold(self) -> nn.Module:
        return fold_norm(self.conv, self.norm)


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).add_(features)


class SRResNet(nn.Module):
    """`global_residual` adds the bicubic enlargement to the output, which the paper does not."""

    def __init__(
        self, scale: int, *, width: int = 64, blocks: int = 16, global_residual: bool = False
    ) -> None:
        super().__init__()
        check_counts(scale=scale, width=width, blocks=blocks)
        check_switches(global_residual=global_residual)
        self.head = nn.Sequential(conv(3, width, 9), PReLU(width))
        self.trunk = Residual(
            *(Residual(ConvNorm(width), PReLU(width), ConvNorm(width, gain=0.1)) for _ in range(blocks)),
            ConvNorm(width),
        )
        self.upsampling = nn.Sequential(
            *(
                nn.Sequential(subpixel(width, width, factor), nn.PixelShuffle(factor), PReLU(width))
                for factor in factors(scale)
            )
        )
        self.tail = conv(width, 3, 9, gain=0 if global_residual else 0.1)
        self.scale, self.global_residual = scale, global_residual

        reach = 4  # the tail's, carried back through each enlargement and its convolution
        for factor in reversed(factors(scale)):
            reach = math.ceil(reach / factor) + 1
        self.halo = reach + 2 * blocks + 1 + 4

    def forward(self, image: Tensor) -> Tensor:
        output = self.tail(self.upsampling(self.trunk(self.head(standardize(image)))))
        return add_detail(enlarge(image, self.scale), output) if self.global_residual else restore(output)
