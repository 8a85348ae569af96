"""EGAN's generator: a pyramid input, three blocks with convolutional skips (Eq. 17), and a convolution."""

from typing import Literal

import torch
from torch import Tensor, nn

from bench.errors import InputError
from bench.layers import PReLU, enlarge, fold_norm, interleave
from egan import pyramid
from egan.skips import Skips

# Fixed gains that bring the input and the residual to about unit size, which the optimisers assume.
INPUT_GAIN = 4.0
OUTPUT_GAIN = 0.05


class FBP(nn.Module):
    """A fractionally strided convolution, batch norm and PReLU (Eq. 5).

    A 3×3 convolution to stride² phases, once interleaved, is a transposed convolution whose overlap is even.
    The phases stay apart here, which is faster, and share the norm and the slopes.
    """

    def __init__(self, inputs: int, outputs: int, stride: int, act: str) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs * stride**2, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.act = PReLU(outputs) if act == "prelu" else nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        pixels = self.conv(x).permute(0, 2, 3, 1)
        side_by_side = pixels.reshape(*pixels.shape[:2], -1, self.norm.num_features).permute(0, 3, 1, 2)
        normed = self.norm(side_by_side).permute(0, 2, 3, 1).reshape(pixels.shape)
        return self.act(normed.permute(0, 3, 1, 2))

    def fold(self) -> nn.Module:
        return nn.Sequential(fold_norm(self.conv, self.norm), self.act)


class Block(nn.Module):
    """Eq. 17: a cascade of FBP layers plus the skips, with nothing after the sum."""

    def __init__(self, cascade: list[FBP], skips: nn.Module | None, stride: int) -> None:
        super().__init__()
        self.cascade, self.skips, self.stride = nn.Sequential(*cascade), skips, stride
        nn.init.constant_(cascade[-1].norm.weight, 0.1)

    def forward(self, x: Tensor) -> Tensor:
        return interleave(self.cascade(x) + self.skips(x) if self.skips else self.cascade(x), self.stride)


class Generator(nn.Module):
    """It starts as bicubic enlargement, whatever the switches."""

    def __init__(
        self,
        scale: int,
        width: int = 64,
        hr_width: int = 16,
        depth: int = 6,
        levels: Literal[1, 2, 3] = 3,
        inputs: Literal["pyramid", "copies"] = "pyramid",
        skips: Literal[0, 1, 2, 3] = 3,
        skip_act: Literal["none", "relu"] = "none",
        skip_type: Literal["conv", "identity"] = "conv",
        act: Literal["prelu", "relu"] = "prelu",
        global_residual: bool = True,
    ) -> None:
        super().__init__()
        if min(width, hr_width, depth) < 1:
            raise InputError("egan: width, hr_width and depth must be at least 1")
        self.scale, self.levels, self.inputs, self.global_residual = scale, levels, inputs, global_residual
        self.halo = pyramid.REACH[levels] + 3 * depth + 2
        self.align = 2 ** (levels - 1)

        def block(outputs: int, stride: int) -> Block:
            cascade = [FBP(width, width, 1, act) for _ in range(depth - 1)]
            cascade.append(FBP(width, outputs, stride, act))
            if skip_type == "identity" and stride == 1:
                return Block(cascade, nn.Identity(), stride)
            convs = Skips(width, outputs, stride, skips, skip_act == "relu") if skips else None
            return Block(cascade, convs, stride)

        self.head = nn.Conv2d(3 * levels, width, 3, padding=1)
        self.blocks = nn.Sequential(block(width, 1), block(width, 1), block(hr_width, scale))
        self.tail = nn.Conv2d(hr_width, 3, 3, padding=1)
        for parameter in self.tail.parameters():
            nn.init.zeros_(parameter)

    def forward(self, lr: Tensor) -> Tensor:
        x = (lr - 0.5) * INPUT_GAIN
        x = pyramid.planes(x, self.levels) if self.inputs == "pyramid" else x.repeat(1, self.levels, 1, 1)
        x = self.head(x.contiguous(memory_format=torch.channels_last)).relu_()  # Eq. 4
        residual = self.tail(self.blocks(x)).float()
        return enlarge(lr, self.scale) + OUTPUT_GAIN * residual if self.global_residual else residual + 0.5
