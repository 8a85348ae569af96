"""Winograd's convolution in training, against torch's direct one in float64."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from bench.training.winograd import PatchConvolutions, convolve, quick_convolutions


def error(ours, exact):
    return ((ours - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("size", [(1, 1), (5, 5), (12, 19), (24, 3), (110, 120)], ids=str)
def test_output_and_gradients_are_the_direct_ones(size):
    torch.manual_seed(sum(size))
    operands = [torch.randn(shape, requires_grad=True) for shape in [(3, 5, *size), (7, 5, 3, 3), (7,)]]
    ours, exact = convolve(*operands), F.conv2d(*(x.double() for x in operands), padding=1)
    assert error(ours, exact) < 2e-5
    upstream = torch.randn_like(ours)
    gradients = (
        torch.autograd.grad(ours, operands, upstream),
        torch.autograd.grad(exact, operands, upstream.double()),
    )
    assert max(map(error, *gradients)) < 2e-5


@pytest.mark.parametrize("frozen", [False, True])
def test_a_gradient_penalty_behind_an_in_place_rectifier(frozen):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 4, 9, 9, requires_grad=True), torch.randn(6, 4, 3, 3, requires_grad=not frozen)

    def penalty_gradients(output):
        (slope,) = torch.autograd.grad(output.relu_().square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x] if frozen else [x, weight])

    exact = penalty_gradients(F.conv2d(x.double(), weight.double(), padding=1))
    assert max(map(error, penalty_gradients(convolve(x, weight, None)), exact)) < 2e-5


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


@pytest.mark.parametrize("shape", [(64, 24, 24), (1, 64, 4, 4), (1, 64, 200, 200)], ids=str)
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
