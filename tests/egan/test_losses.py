import itertools
import math

import pytest
import torch
from torch import nn

from bench.recipe import Batch
from egan.discriminator import Discriminator
from egan.generator import Generator
from egan.losses import Objective, energy


def test_energy_and_its_gradient_are_the_loop_over_16_neighbours():
    image = (torch.randint(0, 4, (2, 5, 6), generator=torch.Generator().manual_seed(0)) / 3).requires_grad_()
    steps = [d for d in itertools.product(range(-2, 3), repeat=2) if d[0] ** 2 + d[1] ** 2 in (1, 2, 5)]
    assert len(steps) == 16
    terms = []
    for channel, i, j, (down, across) in itertools.product(range(2), range(5), range(6), steps):
        if 0 <= i + down < 5 and 0 <= j + across < 6:
            d = image[channel, i, j] - image[channel, i + down, j + across]
            gate = float(d != 0)
            terms.append(gate * torch.exp(-(d**2) / 2) + (1 - gate) * torch.exp(-((1 - abs(d)) ** 2) / 2))
    ours, loop = energy(image[None]), torch.stack(terms).mean()
    assert ours.item() == pytest.approx(loop.item(), rel=1e-6)
    torch.testing.assert_close(
        *(torch.autograd.grad(3 * x, image) for x in (ours, loop)), rtol=1e-5, atol=1e-8
    )


def test_the_gate_drops_the_value_at_a_tie_and_gives_no_gradient():
    tie, near = (torch.tensor([[0.0, step]], requires_grad=True) for step in (0.0, 1e-4))
    energy(tie).backward()
    assert [energy(tie).item(), energy(near).item()] == pytest.approx([0.607, 1.0], abs=1e-3)
    assert not tie.grad.any()


def test_descending_the_energy_raises_contrast():
    image = torch.rand(1, 3, 8, 8, generator=torch.Generator().manual_seed(0)).requires_grad_()
    energy(image).backward()
    assert (image - 10 * image.grad).std() > image.std()


class Undecided(nn.Module):
    def forward(self, image):
        return torch.zeros(len(image))


def test_eq_13_worked_by_hand():
    # One row of two pixels, so one pair of neighbours; the discriminator says 0.5.
    batch = Batch(torch.tensor([[[[0.2, 0.6]]]]).expand(1, 3, 1, 2), torch.full((1, 3, 1, 2), 0.5))
    networks = {"generator": nn.Identity(), "discriminator": Undecided()}
    expected = {
        "content": (0.09 + 0.01) / 2,
        "adversarial": 0.1 / 27_648 * 0.25,
        "energy": 0.1 * (math.exp(-0.08) - 1),
        "discriminator": 0.25,
    }
    assert {k: float(v) for k, v in Objective()(networks, batch).items()} == pytest.approx(expected, rel=1e-5)
    assert float(Objective(energy="sum")(networks, batch)["energy"]) == pytest.approx(16 * expected["energy"])


@pytest.mark.parametrize("adv", ["lsgan", "log"])
def test_each_term_trains_only_its_own_network(adv):
    networks = {"generator": Generator(4, width=4, hr_width=2, depth=1), "discriminator": Discriminator(2)}
    for term in ("content", "adversarial", "energy", "discriminator"):
        for network in networks.values():
            network.zero_grad()
        Objective(adv=adv)(networks, Batch(torch.rand(2, 3, 8, 8), torch.rand(2, 3, 32, 32)))[term].backward()
        reached = [
            name for name, net in networks.items() if any(p.grad is not None for p in net.parameters())
        ]
        assert reached == ["discriminator" if term == "discriminator" else "generator"]
