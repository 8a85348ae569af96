import torch
from torch import nn

from bench.recipe import Optimizer
from bench.training.optimizers import Muon, make_optimizers


def test_muon_follows_torchs_on_flattened_kernels():
    torch.manual_seed(0)
    kernels = [nn.Parameter(torch.randn(shape)) for shape in [(16, 16, 3, 3), (16, 16, 3, 3), (64, 16, 1, 1)]]
    flat = [nn.Parameter(kernel.detach().flatten(1).clone()) for kernel in kernels]
    start = [kernel.detach().clone() for kernel in flat]
    ours = Muon(kernels, 0.08, 0.5, torch.float32)
    theirs = torch.optim.Muon(
        flat, 0.1, weight_decay=0.4, adjust_lr_fn="match_rms_adamw"
    )  # RMS 0.2, not 0.25
    for _ in range(3):
        for kernel, twin in zip(kernels, flat, strict=True):
            kernel.grad = torch.randn_like(kernel)
            twin.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    for kernel, twin, first in zip(kernels, flat, start, strict=True):
        assert (kernel.flatten(1) - twin).norm() < 0.03 * (twin - first).norm()


def test_each_parameter_goes_to_exactly_one_optimiser():
    network = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.Conv2d(16, 3, 3)
    )
    muon, adam = (
        o.param_groups[0]["params"] for o in make_optimizers(Optimizer("muon", 1), network, torch.float32)
    )
    assert [id(p) for p in muon] == [id(network[1].weight)]
    assert {id(p) for p in muon + adam} == {id(p) for p in network.parameters()}
    assert len(muon + adam) == 8
