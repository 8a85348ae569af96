"""The capsule discriminator (after Sabour et al. 2017) and its losses, Eq. 5 and 6."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from baselines.layers import LINEAR, conv, standardize
from baselines.options import check_counts

FAKE, REAL = 0, 1
GRID, PRIMARY_SIZE, CLASS_SIZE, ROUNDS = 6, 8, 16, 3

TOTAL = 10.0
"""The two vectors' summed squared length. It bounds Eq. 6, and leaves both margins of Eq. 5 within reach."""


class CapsuleDiscriminator(nn.Module):
    """Images to V_0 and V_1 of Eq. 6, shaped N×2×16: normalised, and not yet squashed."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        check_counts(width=width)
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((3, width, 2 * width, 4 * width, 4 * width)):
            layers += [conv(inputs, outputs, stride=2), nn.LeakyReLU(0.2, inplace=True)]
        self.features = nn.Sequential(*layers, conv(4 * width, 64, gain=LINEAR), nn.AdaptiveAvgPool2d(GRID))
        capsules = GRID**2 * 64 // PRIMARY_SIZE
        self.transforms = nn.Parameter(0.05 * torch.randn(capsules, 2 * CLASS_SIZE, PRIMARY_SIZE))

    def forward(self, image: Tensor) -> Tensor:
        features = self.features(standardize(image)).float()
        with torch.autocast(image.device.type, enabled=False):
            primary = squash(features.permute(0, 2, 3, 1).reshape(len(image), -1, PRIMARY_SIZE))
            votes = torch.einsum("ioj,nij->nio", self.transforms, primary).unflatten(2, (2, CLASS_SIZE))
            vectors = route(votes)
            return vectors * (TOTAL / (vectors.square().sum((1, 2), keepdim=True) + 1e-12)).sqrt()


def squash(vectors: Tensor) -> Tensor:
    """Keeps each direction, and turns the length n into n²/(1+n²)."""
    length = vectors.norm(dim=-1, keepdim=True)
    return vectors * length / (1 + length.square())


def route(votes: Tensor) -> Tensor:
    """Routing by agreement, from N×capsules×classes×size to the classes' vectors before squashing.

    Gradients pass through the last round only.
    """

    def gather(agreement: Tensor, votes: Tensor) -> Tensor:
        return (agreement.softmax(2)[..., None] * votes).sum(1)

    fixed = votes.detach()
    agreement = fixed.new_zeros(votes.shape[:3])
    for _ in range(ROUNDS - 1):
        agreement = agreement + (fixed * squash(gather(agreement, fixed))[:, None]).sum(3)
    return gather(agreement, votes)


def scores(vectors: Tensor) -> Tensor:
    """Each class's squashed length, shaped N×2."""
    squared = vectors.square().sum(-1)
    return squared / (1 + squared)


def margin_loss(vectors: Tensor, target: int) -> Tensor:
    """L_M of Eq. 5, where `target` is T."""
    lengths = scores(vectors)
    present, absent = lengths[:, target], lengths[:, 1 - target]
    return ((0.9 - present).relu().square() + 0.5 * (absent - 0.1).relu().square()).mean()


def vector_loss(fake: Tensor, real: Tensor) -> Tensor:
    """Eq. 6. It does not see an error that is orthogonal to the real image's vector."""
    real = real.detach()
    return (real * (fake - real)).sum(2).square().sum(1).mean()
