import pytest
import torch
from torch import nn


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def stirred():
    """Moves a network off its starting values, whose zeros would hide most mistakes."""

    @torch.no_grad()
    def stir(network):
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.05)
        for norm in network.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.running_mean.normal_(std=0.2)
                norm.running_var.uniform_(0.5, 2)
        return network

    return stir
