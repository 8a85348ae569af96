"""DRRN (Tai et al. 2017) with one recursive block: a pre-activation residual unit, applied many times."""

from copy import deepcopy
from itertools import cycle

from torch import Tensor, nn

from baselines.layers import add_detail, conv, standardize
from baselines.options import check_counts, check_switches
from bench.layers import fold_norm


class DRRN(nn.Module):
    """B1U`units`. The units share their two kernels, but each has its own batch norms.

    `standardized` centres and scales the input, and scales the residual.
    """

    def __init__(
        self,
        scale: int,
        *,
        width: int = 128,
        units: int = 25,
        batch_norm: bool = True,
        bias: bool = True,
        standardized: bool = True,
    ) -> None:
        super().__init__()
        check_counts(width=width, units=units)
        check_switches(batch_norm=batch_norm, bias=bias, standardized=standardized)
        norm = nn.BatchNorm2d if batch_norm else nn.Identity
        hidden_bias = bias and not batch_norm  # a batch norm would cancel it
        self.head = conv(1, width, bias=hidden_bias)
        self.head_norm = norm(width)
        self.first = nn.ModuleList([conv(width, width, bias=hidden_bias)])  # one a unit once folded
        self.second = conv(width, width, gain=0.1, bias=hidden_bias)
        self.first_norms = nn.ModuleList(norm(width) for _ in range(units))
        self.second_norms = nn.ModuleList(norm(width) for _ in range(units))
        self.tail = conv(width, 1, gain=0, bias=bias)
        self.standardized = standardized
        self.halo = 2 * units + 2

    def forward(self, image: Tensor) -> Tensor:
        start = self.head(standardize(image) if self.standardized else image.relu())
        # Without batch norm this rectifies `start` as well, which the released weights expect.
        features = self.head_norm(start).relu_()
        for first, first_norm, second_norm in zip(cycle(self.first), self.first_norms, self.second_norms):
            features = first_norm(first(features)).relu_()
            features = second_norm(self.second(features).add_(start)).relu_()
        detail = self.tail(features)
        return add_detail(image, detail) if self.standardized else image + detail

    def fold(self) -> nn.Module:
        """Only the norms that directly follow a convolution fold, and that unties its weights."""
        shared = self.first[0]
        norms = [norm for norm in self.first_norms if isinstance(norm, nn.BatchNorm2d)]
        folded = deepcopy(self)
        if norms and isinstance(shared, nn.Conv2d):
            folded.first = nn.ModuleList(fold_norm(shared, norm) for norm in norms)
            folded.first_norms = nn.ModuleList(nn.Identity() for _ in norms)
        return folded
