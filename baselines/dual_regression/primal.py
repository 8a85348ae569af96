"""The primal net: a U-Net from the enlarged image down to LR size and back, after Guo et al. 2020."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Literal

import torch
from torch import Tensor, nn

from baselines.dual_regression.blocks import Activation, AttentionBlock, Upsample, strided
from baselines.layers import INPUT_GAIN, LINEAR, add_detail, conv, factors
from baselines.options import check_choice, check_counts, check_switches
from bench.errors import InputError
from bench.layers import PReLU, enlarge

DIV2K_MEAN = (0.4488, 0.4371, 0.4040)

ACTIVATIONS: dict[str, Activation] = {"prelu": PReLU, "relu": lambda width: nn.ReLU(inplace=True)}


class PrimalNet(nn.Module):
    """It has no halo: the attention pools over the whole image.

    x4 takes two stages of x2, and `upper_blocks` of the `blocks` then run at twice LR size. With
    `single_stage`, and at x2 and x3, there is one stage and all blocks run at LR size.
    """

    mean: Tensor

    def __init__(
        self,
        scale: int,
        *,
        width: int = 64,
        blocks: int = 10,
        upper_blocks: int | None = None,
        single_stage: bool = False,
        residual: bool = True,
        attention: bool = True,
        direct_path: bool = True,
        unet_skips: bool = True,
        act: Literal["prelu", "relu"] = "prelu",
    ) -> None:
        super().__init__()
        check_counts(2, scale=scale)
        check_counts(width=width, blocks=blocks)
        upper_blocks = blocks // 5 if upper_blocks is None else upper_blocks
        check_counts(0, upper_blocks=upper_blocks)
        check_switches(single_stage=single_stage, residual=residual, attention=attention)
        check_switches(direct_path=direct_path, unet_skips=unet_skips)
        check_choice("act", act, ACTIVATIONS)
        if width % 4:
            raise InputError(f"width must be a multiple of 4, not {width}")
        if upper_blocks > blocks:
            raise InputError(f"upper_blocks must be at most blocks ({blocks}), not {upper_blocks}")

        steps = (scale,) if single_stage else factors(scale)
        counts = (blocks,) if len(steps) == 1 else (blocks - upper_blocks, upper_blocks)
        activation = ACTIVATIONS[act]
        rgb_gain = 0 if direct_path else 0.4  # the second is torch's default
        self.scale, self.direct_path, self.unet_skips = scale, direct_path, unet_skips
        self.register_buffer("mean", torch.tensor(DIV2K_MEAN).view(3, 1, 1), persistent=False)

        # Stages are numbered from LR size upwards, so the trunks of all scales share their names.
        self.encoder, self.decoder, self.lower_tails = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        kept = width
        for factor, count in zip(steps, counts, strict=True):
            kept //= 2
            self.encoder.append(
                nn.Sequential(
                    strided(kept, kept, factor),
                    activation(kept),
                    conv(kept, 2 * kept, gain=LINEAR, bias=False),
                )
            )
            trunk = [
                AttentionBlock(width, activation, residual=residual, attention=attention)
                for _ in range(count)
            ]
            self.decoder.append(nn.Sequential(nn.Sequential(*trunk), Upsample(width, kept, factor)))
            self.lower_tails.append(conv(width, 3, gain=rgb_gain))
        self.head = conv(3, kept, gain=LINEAR)
        self.tail = conv(2 * kept, 3, gain=rgb_gain)

    def forward(self, image: Tensor) -> Tensor:
        enlarged = enlarge(image, self.scale)
        *_, features = self._features(enlarged)
        return self._image(self.tail(features), enlarged)

    def levels(self, image: Tensor) -> list[Tensor]:
        """y_0 at LR size, then each stage's image up to y_K, which is what `forward` gives."""
        enlarged = enlarge(image, self.scale)
        *lower, top = self._features(enlarged)
        images = [
            self._image(tail(features), enlarge(image, features.shape[-1] // image.shape[-1]))
            for tail, features in zip(self.lower_tails, lower, strict=True)
        ]
        return [*images, self._image(self.tail(top), enlarged)]

    def fold(self) -> nn.Module:
        """The smaller images serve only the loss."""
        folded = deepcopy(self)
        folded.lower_tails = nn.ModuleList()
        return folded

    def _features(self, enlarged: Tensor) -> Iterator[Tensor]:
        """The bottleneck, then each decoder stage's output joined with the encoder's map of its size."""
        features = self.head((enlarged - self.mean) * INPUT_GAIN)
        kept = []
        for stage in reversed(self.encoder):
            kept.append(features if self.unet_skips else torch.zeros_like(features))
            features = stage(features)
        yield features
        for stage in self.decoder:
            features = torch.cat([stage(features), kept.pop()], dim=1)
            yield features

    def _image(self, output: Tensor, enlarged: Tensor) -> Tensor:
        return add_detail(enlarged, output) if self.direct_path else output.float() / INPUT_GAIN + self.mean
