"""EGAN's discriminator: ten 3×3 convolutions, as a stem and three modules with two skips each."""

from torch import Tensor, nn
from torch.nn import functional as F

from egan.skips import summed

SLOPE = 0.2
POOLED = 4


class CBL(nn.Module):
    """Convolution, batch norm and leaky ReLU, beside linear convolutional skips. It halves the size."""

    def __init__(self, inputs: int, outputs: int, skips: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.skips = nn.ModuleList(nn.Conv2d(inputs, outputs, 3, stride=2, padding=1) for _ in range(skips))

    def forward(self, x: Tensor) -> Tensor:
        main = F.leaky_relu(self.norm(self.conv(x)), SLOPE)
        return main + F.conv2d(x, *summed(self.skips), stride=2, padding=1) if self.skips else main


class Discriminator(nn.Module):
    """One logit per image, for any patch size. The losses apply the paper's sigmoid."""

    def __init__(self, width: int = 64, skips: int = 2) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, width, 3, padding=1),
            nn.LeakyReLU(SLOPE, inplace=True),
            *(CBL(width * 2**module, width * 2 ** (module + 1), skips) for module in range(3)),
        )
        self.classifier = nn.Sequential(
            nn.Conv2d(8 * width, width, 1),
            nn.LeakyReLU(SLOPE),
            nn.AdaptiveAvgPool2d(POOLED),
            nn.Flatten(),
            nn.Linear(width * POOLED**2, 4 * width),
            nn.LeakyReLU(SLOPE),
            nn.Linear(4 * width, 1),
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.classifier(self.features(2 * image - 1)).float().flatten()
