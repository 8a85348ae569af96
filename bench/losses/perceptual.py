"""The perceptual loss: a distance between VGG features (Simonyan and Zisserman 2015)."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from bench.errors import InputError, UnavailableError

VGG19 = "timm/vgg19.tv_in1k"

WIDTHS = (64, 128, 256, 512, 512)
DEPTHS = {"VGG16": (2, 2, 3, 3, 3), "VGG19": (2, 2, 4, 4, 4)}
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SHIFTS = 4
"""The longest period that a shipped generator's upsampling shares with VGG's pooling."""


class VGGFeatures(nn.Module):
    """RGB on 0..1 to the last convolution's output: conv5_4 of VGG19, or conv5_3 of VGG16. It is frozen.

    `source` is a model's name on huggingface.co, a `.safetensors` file with the keys `features.N.*`, or
    `random` for an untrained VGG19 of an eighth the width, which serves only tests.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, source: str = VGG19, *, rectified: bool = False) -> None:
        super().__init__()
        self.features = _untrained() if source == "random" else _trained(_locate(source))
        if rectified:
            self.features.append(nn.ReLU(inplace=True))
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1), persistent=False)
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> Tensor:
        return self.features((image - self.mean) / self.std)


def perceptual(
    features: nn.Module,
    output: Tensor,
    target: Tensor,
    distance: Callable[[Tensor, Tensor], Tensor],
    dice: Tensor | None = None,
) -> Tensor:
    """With a batch's `dice`, both images are rolled alike by a few random pixels.

    Otherwise VGG's pooling always lines up with the LR pixels, and rewards a generator for drawing a grid.
    """
    if dice is not None:
        for axis, by in zip((-2, -1), dice % SHIFTS, strict=True):
            order = (torch.arange(output.shape[axis], device=dice.device) - by) % output.shape[axis]
            output, target = output.index_select(axis, order), target.index_select(axis, order)
    return distance(features(output), features(target).float())


def _layers(depths: Sequence[int], widths: Sequence[int] = WIDTHS) -> nn.Sequential:
    """Numbered as in the published files, and without storage until weights are assigned."""
    layers: list[nn.Module] = []
    inputs = 3
    for depth, width in zip(depths, widths, strict=True):
        for _ in range(depth):
            layers += [nn.Conv2d(inputs, width, 3, padding=1, device="meta"), nn.ReLU(inplace=True)]
            inputs = width
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers[:-2])


def _untrained() -> nn.Sequential:
    layers = _layers(DEPTHS["VGG19"], [width // 8 for width in WIDTHS]).to_empty(device="cpu")
    generator = torch.Generator().manual_seed(0)  # the same network in every process
    for parameter in layers.parameters():
        if parameter.ndim == 1:
            nn.init.zeros_(parameter)
        else:
            nn.init.kaiming_normal_(parameter, generator=generator)
    return layers


def _trained(path: Path) -> nn.Sequential:
    try:
        with safe_open(path, framework="pt") as file:
            names = file.keys()
            state = {
                name.removeprefix("features."): file.get_tensor(name).float()
                for name in names
                if name.startswith("features.")
            }
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot read VGG weights ({error})") from error
    shapes = {name: tensor.shape for name, tensor in state.items()}
    for layers in map(_layers, DEPTHS.values()):
        if shapes == {name: tensor.shape for name, tensor in layers.state_dict().items()}:
            layers.load_state_dict(state, assign=True)
            return layers
    raise InputError(f"{path}: its `features.N.*` tensors are not those of {' or '.join(DEPTHS)}")


@cache
def _locate(source: str) -> Path:
    """The hub is asked once, when a run starts, so that it cannot stop a later stage."""
    if source.endswith(".safetensors"):
        return Path(source).expanduser()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise UnavailableError(
            f"{source}: could not be downloaded from huggingface.co ({type(error).__name__}); "
            "set vgg to another model, such as timm/vgg16.tv_in1k, or to a .safetensors file"
        ) from error
