"""Winograd's convolution in training, against torch's direct one in float64."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from bench.training.winograd import TILES, PatchConvolutions, convolve, quick_convolutions


def error(ours, exact):
    return ((ours - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("tile", TILES)
@pytest.mark.parametrize("side", [1, 5, 12, 19, 24])
def test_output_and_gradients_are_the_direct_ones(tile, side):
    torch.manual_seed(side)
    operands = [torch.randn(shape, requires_grad=True) for shape in [(3, 5, side, side), (7, 5, 3, 3), (7,)]]
    ours, exact = convolve(*operands, tile), F.conv2d(*(x.double() for x in operands), padding=1)
    assert error(ours, exact) < 2e-5
    upstream = torch.randn_like(ours)
    gradients = (
        torch.autograd.grad(ours, operands, upstream),
        torch.autograd.grad(exact, operands, upstream.double()),
    )
    assert max(map(error, *gradients)) < 2e-5


def test_a_wide_layer_takes_under_half_the_operations():
    layer, patches = nn.Conv2d(64, 64, 3, padding=1), torch.randn(8, 64, 24, 24)
    with FlopCounterMode(display=False) as direct:
        exact = layer(patches)
    with FlopCounterMode(display=False) as quick, PatchConvolutions():
        ours = layer(patches)
    assert error(ours, exact) < 2e-5
    assert quick.get_total_flops() < direct.get_total_flops() / 2


@pytest.mark.parametrize(
    "geometry",
    [
        {"stride": 2},
        {"dilation": 2},
        {"groups": 2},
        {"padding": 0},
        {"padding": (1, 0)},
        {"padding": "same"},
        {"padding_mode": "reflect"},
        {"kernel_size": (3, 1)},
        {"out_channels": 3},
    ],
    ids=str,
)
def test_other_layers_are_left_alone(geometry):
    layer = nn.Conv2d(**{"in_channels": 64, "out_channels": 64, "kernel_size": 3, "padding": 1} | geometry)
    patches = torch.randn(8, 64, 24, 24)
    with PatchConvolutions():
        ours = layer(patches)
    assert torch.equal(ours, layer(patches))


@pytest.mark.parametrize("shape", [(64, 24, 24), (8, 64, 24, 18), (1, 64, 200, 200)], ids=str)
def test_other_inputs_are_left_alone(shape):
    image, weight = torch.randn(shape), torch.randn(64, 64, 3, 3)
    with PatchConvolutions():
        ours = F.conv2d(input=image, weight=weight, padding=1)
    assert torch.equal(ours, F.conv2d(image, weight, padding=1))


@pytest.mark.parametrize(
    ("capability", "device", "precision", "used"),
    [
        ("AVX2", "cpu", "float32", True),
        ("AVX2", "cpu", "bfloat16", False),
        ("AVX2", "cuda", "float32", False),
        ("AVX512", "cpu", "float32", False),
    ],
)
def test_it_is_used_only_where_it_is_faster(monkeypatch, capability, device, precision, used):
    monkeypatch.setattr("bench.training.winograd.ONLY_AVX2", capability == "AVX2")
    assert isinstance(quick_convolutions(torch.device(device), precision), PatchConvolutions) == used
