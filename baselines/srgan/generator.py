"""SRResNet (Ledig et al. 2017), which is also SRGAN's generator."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from baselines.layers import add_detail, conv, factors, restore, shuffled, standardize, subpixel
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


class Upsampling(nn.Sequential):
    def __init__(self, width: int, factor: int) -> None:
        super().__init__(subpixel(width, width, factor), nn.PixelShuffle(factor), PReLU(width))
        self.factor = factor

    def forward(self, features: Tensor) -> Tensor:
        expand, _, activation = self
        weight, bias = expand.parameters()
        return activation(shuffled(features, weight, bias, self.factor))


def thin_conv(features: Tensor, layer: nn.Conv2d) -> Tensor:
    """`layer(features)` in float32, a kernel column at a time: 3 outputs would not fill a vector unit."""
    outputs, inputs, size, _ = layer.weight.shape
    columns = layer.weight.flip(3).movedim(3, 1).reshape(outputs * size, inputs, size, 1)
    parts = F.conv2d(features, columns, padding=(size // 2, 0)).flatten(2).float()
    summed = F.fold(parts, features.shape[2:], (1, size), padding=(0, size // 2))
    return summed + layer.get_parameter("bias")[:, None, None]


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
        self.upsampling = nn.Sequential(*(Upsampling(width, factor) for factor in factors(scale)))
        self.tail = conv(width, 3, 9, gain=0 if global_residual else 0.1)
        self.scale, self.global_residual = scale, global_residual

        reach = 4  # the tail's, carried back through each enlargement and its convolution
        for factor in reversed(factors(scale)):
            reach = math.ceil(reach / factor) + 1
        self.halo = reach + 2 * blocks + 1 + 4

    def forward(self, image: Tensor) -> Tensor:
        output = thin_conv(self.upsampling(self.trunk(self.head(standardize(image)))), self.tail)
        return add_detail(enlarge(image, self.scale), output) if self.global_residual else restore(output)
