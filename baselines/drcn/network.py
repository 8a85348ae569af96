"""DRCN (Kim et al. 2016): one layer applied many times, with a prediction after every recursion."""

import torch
from torch import Tensor, nn

from baselines.layers import add_detail, conv, near_identity, standardize
from baselines.options import check_counts


class DRCN(nn.Module):
    def __init__(self, scale: int, *, width: int = 256, recursions: int = 16) -> None:
        super().__init__()
        check_counts(width=width, recursions=recursions)
        self.embedding = nn.Sequential(conv(1, width), nn.ReLU(True), conv(width, width), nn.ReLU(True))
        self.recursion = near_identity(width, gain=0)
        self.reconstruction = nn.Sequential(conv(width, width), nn.ReLU(True), conv(width, 1, gain=0))
        self.votes = nn.Parameter(torch.zeros(recursions))
        self.halo = recursions + 4

    def predictions(self, image: Tensor) -> Tensor:
        """Every recursion's image, shaped recursions×N×1×H×W."""
        features = self.embedding(standardize(image))
        images = []
        for _ in range(len(self.votes)):
            features = self.recursion(features).relu_()
            images.append(add_detail(image, self.reconstruction(features)))
        return torch.stack(images)

    def average(self, predictions: Tensor) -> Tensor:
        """A learned average. Its weights sum to 1, so that it cannot change the brightness."""
        return (self.votes.float().softmax(0).view(-1, 1, 1, 1, 1) * predictions).sum(0)

    def forward(self, image: Tensor) -> Tensor:
        return self.average(self.predictions(image))
