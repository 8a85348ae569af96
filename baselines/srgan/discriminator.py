"""SRGAN's discriminator: eight 3x3 convolutions and two dense layers."""

from itertools import pairwise

from torch import Tensor, nn

from baselines.layers import standardize
from baselines.options import check_counts


class Discriminator(nn.Module):
    """One logit an image. It pools to the 6x6 that the paper's 96x96 patches leave, so any size works."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        check_counts(width=width)
        widths = [width * multiple for multiple in (1, 1, 2, 2, 4, 4, 8, 8)]
        layers = [nn.Conv2d(3, width, 3, padding=1), nn.LeakyReLU(0.2, inplace=True)]
        for inputs, outputs in pairwise(widths):
            layers += [
                nn.Conv2d(inputs, outputs, 3, stride=2 if inputs == outputs else 1, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.LeakyReLU(0.2, inplace=True),
            ]
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(6), nn.Flatten())
        self.classifier = nn.Sequential(
            nn.Linear(widths[-1] * 6 * 6, 16 * width), nn.LeakyReLU(0.2), nn.Linear(16 * width, 1)
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.classifier(self.features(standardize(image))).squeeze(1)
