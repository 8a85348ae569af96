import itertools

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from baselines.dual_regression import GAN, METHOD
from baselines.dual_regression.blocks import AttentionBlock, Upsample
from baselines.dual_regression.capsules import (
    FAKE,
    REAL,
    CapsuleDiscriminator,
    margin_loss,
    route,
    scores,
    squash,
    vector_loss,
)
from baselines.dual_regression.dual import BicubicDual, DualNets, shrink
from baselines.dual_regression.losses import CONTESTS, DualObjective
from baselines.dual_regression.primal import PrimalNet
from bench.imaging.resize import imresize
from bench.losses.pixel import l1
from bench.recipe import Batch

TINY = {"width": 8, "blocks": 2, "upper_blocks": 1}
SWITCHES = [
    {"residual": False},
    {"attention": False},
    {"residual": False, "attention": False},
    {"direct_path": False},
    {"unet_skips": False},
    {"act": "relu"},
]


def with_scores(fake, real):
    """Vectors whose squashed lengths are these."""
    lengths = torch.tensor([fake, real])
    return (F.normalize(torch.randn(2, 16), dim=1) * (lengths / (1 - lengths)).sqrt()[:, None])[None]


def matlab_shrink(images, factor):
    planes = [imresize(plane, 1 / factor) for plane in images.detach().flatten(0, 1).double().numpy()]
    return torch.tensor(np.stack(planes), dtype=torch.float32).unflatten(0, images.shape[:2])


def convolutions(network):
    return [module for module in network.modules() if isinstance(module, nn.Conv2d)]


def test_eq_5_is_zero_once_the_margins_are_passed():
    assert margin_loss(with_scores(0.09, 0.91), REAL) == 0
    assert margin_loss(with_scores(0.3, 0.6), REAL) == pytest.approx(0.3**2 + 0.5 * 0.2**2, abs=1e-6)
    assert margin_loss(with_scores(0.3, 0.6), FAKE) == pytest.approx(0.6**2 + 0.5 * 0.5**2, abs=1e-6)


@pytest.mark.parametrize("contest", CONTESTS.values(), ids=CONTESTS)
def test_the_two_sides_want_opposite_verdicts_on_a_fake(contest):
    accepted, rejected = with_scores(0.05, 0.95), with_scores(0.95, 0.05)
    assert contest.generator(accepted) < 0.01 < 0.5 < contest.generator(rejected)
    assert contest.discriminator(accepted, rejected) < 0.01 < 0.4 < contest.discriminator(accepted, accepted)


def test_eq_6_as_printed():
    fake, real = torch.randn(2, 3, 2, 16, dtype=torch.float64)
    terms = [(real[n, i] @ fake[n, i] - real[n, i].norm() ** 2) ** 2 for n in range(3) for i in range(2)]
    torch.testing.assert_close(vector_loss(fake, real), sum(terms) / 3)


def test_eq_6_is_blind_to_an_orthogonal_error():
    real, error = torch.randn(2, 3, 2, 16, dtype=torch.float64)
    error -= real * (real * error).sum(2, keepdim=True) / real.square().sum(2, keepdim=True)
    assert vector_loss(real, real) == 0
    assert vector_loss(real + error, real) < 1e-20


@pytest.mark.parametrize("size", [(32, 32), (45, 101)])
def test_the_capsules_are_two_normalised_vectors_of_16(size):
    with torch.autocast("cpu"):
        vectors = CapsuleDiscriminator(4)(torch.rand(3, 3, *size))
    assert vectors.shape == (3, 2, 16)
    torch.testing.assert_close(vectors.square().sum((1, 2)), torch.full((3,), 10.0))
    torch.testing.assert_close(scores(vectors), squash(vectors).norm(dim=2))
    assert scores(vectors).max() < 1


def test_routing_against_a_loop():
    votes, agreement = torch.randn(5, 2, 16), torch.zeros(5, 2)
    for _ in range(3):
        coupling = agreement.exp() / agreement.exp().sum(1, keepdim=True)
        totals = [sum(coupling[i, j] * votes[i, j] for i in range(5)) for j in range(2)]
        for i, j in itertools.product(range(5), range(2)):
            length = totals[j].norm()
            agreement[i, j] += votes[i, j] @ (totals[j] / length) * length**2 / (1 + length**2)
    torch.testing.assert_close(route(votes[None])[0], torch.stack(totals))


def test_squashing_nothing_has_a_finite_gradient():
    vectors = torch.zeros(1, 8, requires_grad=True)
    squash(vectors).sum().backward()
    assert not vectors.grad.any()


@pytest.mark.parametrize(
    ("scale", "single_stage", "sizes"),
    [(2, False, (1, 2)), (3, False, (1, 3)), (4, False, (1, 2, 4)), (4, True, (1, 4))],
)
@pytest.mark.parametrize(("height", "width"), [(1, 1), (5, 7)])
def test_each_stage_gives_an_image(scale, single_stage, sizes, height, width, stirred):
    network = stirred(PrimalNet(scale, single_stage=single_stage, **TINY))
    image = torch.rand(1, 3, height, width)
    levels = network.levels(image)
    assert [level.shape for level in levels] == [(1, 3, size * height, size * width) for size in sizes]
    assert torch.equal(levels[-1], network(image))


def test_the_direct_path_carries_the_enlarged_image():
    image = torch.rand(1, 3, 5, 5)
    for size, level in zip((1, 2, 4), PrimalNet(4, **TINY).levels(image), strict=True):
        torch.testing.assert_close(level, F.interpolate(image, scale_factor=size, mode="bicubic"))
    without = PrimalNet(4, direct_path=False, **TINY)
    nn.init.zeros_(without.tail.weight)
    assert without(image)[0, :, 3, 3].tolist() == pytest.approx([0.4488, 0.4371, 0.4040])


@pytest.mark.parametrize(("residual", "attention"), list(itertools.product([False, True], repeat=2)))
def test_the_attention_block_term_by_term(residual, attention, stirred):
    block = stirred(AttentionBlock(64, nn.PReLU, residual=residual, attention=attention))
    features = torch.randn(2, 64, 3, 3)
    branch = block.body(features)
    if attention:
        _, narrow, act, widen, _ = block.gate
        assert (narrow.weight.shape, widen.weight.shape) == ((4, 64, 1, 1), (64, 4, 1, 1))
        hidden = act(branch.mean((2, 3)) @ narrow.weight.flatten(1).T + narrow.bias)
        gate = 1 / (1 + (-(hidden @ widen.weight.flatten(1).T + widen.bias)).exp())
        branch = branch * gate[..., None, None]
    torch.testing.assert_close(block(features), branch + features if residual else branch)


@pytest.mark.parametrize("factor", [2, 3])
def test_the_merged_upsampling_has_the_output_and_gradients_of_three_layers(factor, stirred):
    layer, features = stirred(Upsample(6, 4, factor)).double(), torch.randn(2, 6, 3, 4).double()
    outputs = layer(features), layer.project(F.pixel_shuffle(layer.expand(features), factor))
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), layer.parameters()) for y in outputs))


def test_the_blocks_have_64_zero_padded_3x3_filters():
    blocks = [module for module in PrimalNet(2).modules() if isinstance(module, AttentionBlock)]
    layers = [layer for block in blocks for layer in convolutions(block.body)]
    assert len(layers) == 20
    assert {(c.weight.shape, c.padding, c.padding_mode) for c in layers} == {
        ((64, 64, 3, 3), (1, 1), "zeros")
    }


@pytest.mark.parametrize(("act", "kind"), [("prelu", nn.PReLU), ("relu", nn.ReLU)])
def test_one_switch_sets_every_activation(act, kind):
    found = [m for m in PrimalNet(4, act=act, **TINY).modules() if isinstance(m, nn.PReLU | nn.ReLU)]
    assert [isinstance(module, kind) for module in found] == [True] * 6


@pytest.mark.parametrize("switches", SWITCHES, ids=str)
def test_every_ablation_has_the_same_depth_and_another_function(switches, stirred):
    full, variant = stirred(PrimalNet(2, **TINY)), PrimalNet(2, **TINY, **switches)
    assert not variant.load_state_dict(full.state_dict(), strict=False).missing_keys
    assert len({sum(c.kernel_size == (3, 3) for c in convolutions(net)) for net in (full, variant)}) == 1
    image = torch.rand(1, 3, 6, 6)
    assert not torch.allclose(full(image), variant(image), atol=1e-4)


def test_blocks_without_shortcuts_keep_their_signal():
    blocks = nn.Sequential(*(AttentionBlock(64, nn.PReLU, residual=False, attention=True) for _ in range(10)))
    assert 0.1 < blocks(torch.randn(1, 64, 16, 16)).std() < 3


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_dual_nets_start_as_a_box_filter_and_the_control_is_bicubic(scale):
    image = torch.rand(2, 3, 12, 24)
    with torch.autocast("cpu"):
        learned, fixed = DualNets(scale)(image, scale, 1), BicubicDual()(image, scale, 1)
    torch.testing.assert_close(learned, F.avg_pool2d(image, scale))
    torch.testing.assert_close(fixed, matlab_shrink(image, scale))


def test_the_loss_term_by_term(stirred):
    primal, dual = stirred(PrimalNet(4, **TINY)), stirred(DualNets(4))
    hr, unpaired = torch.rand(2, 3, 16, 16), torch.rand(3, 3, 4, 4)
    batch = Batch(shrink(hr, 4), hr, unpaired)
    objective, networks = DualObjective(l1, 0.1, 0.3), {"generator": primal, "dual": dual}

    y, t, (d2, d1) = primal.levels(batch.lr), [batch.lr, matlab_shrink(hr, 2), hr], dual.links
    paired = {
        "pixel": sum(map(F.l1_loss, y, t)),
        "dual": 0.1 * (F.l1_loss(d1(y[1]), t[0]) + F.l1_loss(d2(y[2]), t[1])),
    }
    loop = {"unpaired": 0.3 * F.l1_loss(d1(d2(primal(unpaired))), unpaired)}
    torch.testing.assert_close(objective(networks, Batch(batch.lr, hr)), paired)
    torch.testing.assert_close(objective(networks, batch), paired | loop)


@pytest.mark.parametrize(
    ("name", "batch", "rates"),
    [
        ("paper1", 18, {0: 1e-4, 29: 1e-4, 30: 2e-5, 50: 4e-6, 80: 8e-7, 199: 8e-7}),
        ("paper", 16, {0: 1e-4, 499: 1e-4, 500: 5e-5, 999: 5e-5}),
    ],
)
def test_the_papers_two_recipes(name, batch, rates):
    stage = METHOD.recipes[name](4)[0]
    adam = stage.optimizers["generator"]
    assert (adam.kind, stage.batch, stage.patch, stage.steps) == ("adam", batch, 48, 1000 * (max(rates) + 1))
    found = {epoch: adam.rate * adam.schedule(1000 * epoch, stage.steps) for epoch in rates}
    assert found == pytest.approx(rates)


def test_fine_tuning_follows_the_psnr_models_stages():
    stages, psnr = GAN.recipes["fast"](4), METHOD.recipes["fast"](4)
    assert [stage.name for stage in stages] == ["pretrain", "adapt", "discriminator", "adversarial"]
    assert [(s.steps, s.objective) for s in stages[:2]] == [(s.steps, s.objective) for s in psnr]
    assert [stage.unpaired for stage in stages] == [0, 5, 0, 0]
    assert stages[1].batch == 11
