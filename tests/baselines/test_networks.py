import pytest
import safetensors.torch
import torch
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from baselines.drcn.network import DRCN
from baselines.drrn.network import DRRN
from baselines.dual_regression.capsules import CapsuleDiscriminator
from baselines.dual_regression.dual import DualNets
from baselines.dual_regression.primal import PrimalNet
from baselines.espcn import ESPCN
from baselines.srcnn.network import SRCNN
from baselines.srgan import Discriminator, SRResNet
from baselines.vdsr.network import VDSR
from bench.errors import InputError
from bench.layers import fold

SMALL = [
    (SRCNN, {"width": 8, "depth": 4}),
    (VDSR, {"width": 8, "depth": 5}),
    (DRRN, {"width": 8, "units": 3}),
    (DRRN, {"width": 8, "units": 3, "batch_norm": False, "standardized": False}),
    (DRCN, {"width": 8, "recursions": 3}),
    (ESPCN, {"width": 8, "depth": 4}),
    (SRResNet, {"width": 8, "blocks": 2}),
    (SRResNet, {"width": 8, "blocks": 2, "global_residual": True}),
]
POOLING = [
    (PrimalNet, {"width": 8, "blocks": 2, "upper_blocks": 1}),
    (PrimalNet, {"width": 8, "blocks": 1, "single_stage": True, "direct_path": False, "act": "relu"}),
]


def count(network, kernels_only=False):
    return sum(p.numel() for p in network.parameters() if p.ndim == 4 or not kernels_only)


def picture(build, *size):
    return torch.rand(2, 3 if build in (SRResNet, PrimalNet) else 1, *size)


@pytest.mark.parametrize(
    ("build", "options", "kernels"),
    [
        (SRCNN, {}, 57_184),
        (VDSR, {}, 664_704),
        (DRRN, {}, 297_216),
        (DRRN, {"units": 9}, 297_216),
        (DRCN, {}, 1_774_080),
        (ESPCN, {}, 24_640),
        (SRResNet, {}, 1_542_528),
    ],
)
def test_default_sizes_are_the_papers(build, options, kernels):
    assert count(build(4, **options), kernels_only=True) == kernels


@pytest.mark.parametrize(
    ("scale", "options", "trained", "folded"),
    [
        (4, {}, 1_082_969, 891_747),
        (4, {"width": 32, "blocks": 5}, 179_293, 130_527),
        (4, {"blocks": 60, "upper_blocks": 30}, 4_808_169, 4_616_947),
    ],
)
def test_primal_net_sizes(scale, options, trained, folded):
    network = PrimalNet(scale, **options)
    assert (count(network), count(fold(network))) == (trained, folded)


def test_other_sizes():
    assert (count(PrimalNet(2)), count(PrimalNet(3))) == (926_870, 1_111_510)
    assert (count(CapsuleDiscriminator()), count(DualNets(4))) == (388_352, 1_728)
    with torch.device("meta"):
        assert round(count(Discriminator()) / 1e6, 2) == 23.56


@pytest.mark.parametrize(
    ("build", "options", "macs"),
    [
        (SRResNet, {}, 2_218_176),
        (DRCN, {}, 312_053_760 // 16),
        (DRRN, {"units": 9}, 42_504_192 // 16),
        (PrimalNet, {"attention": False}, 1_476_864),
    ],
)
def test_cost_per_input_pixel(build, options, macs):
    network = fold(build(4, **options))
    with FlopCounterMode(display=False) as counter:
        network(picture(build, 1, 1)[:1])
    assert counter.get_total_flops() == 2 * macs


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize(("build", "options"), SMALL)
def test_the_halo_is_exactly_how_far_an_output_sees(build, options, scale, stirred):
    network = stirred(build(scale, **options)).eval()
    middle = network.halo + 2
    image = picture(build, 6, 2 * middle + 1).requires_grad_()
    column = network(image).unflatten(-1, (image.shape[-1], -1))[..., middle, :]
    (column * torch.randn_like(column)).sum().backward()
    seen = image.grad.abs().sum((0, 1, 2)).nonzero()
    assert (seen - middle).abs().max() == network.halo


@pytest.mark.parametrize(("build", "options"), SMALL + POOLING)
def test_folding_is_exact_and_can_be_repeated(build, options, stirred):
    network, image = stirred(build(4, **options)).eval(), picture(build, 5, 7)
    original = image.clone()
    for folded in (fold(network), fold(fold(network))):
        torch.testing.assert_close(folded(image), network(image))
    assert torch.equal(image, original)


@pytest.mark.parametrize(("build", "options"), SMALL + POOLING)
def test_a_saved_network_runs_in_bfloat16_with_a_float32_output(build, options, stirred):
    network, twin, image = stirred(build(4, **options)), build(4, **options), picture(build, 6, 6)
    twin.load_state_dict(safetensors.torch.load(safetensors.torch.save(network.state_dict())))
    with torch.autocast("cpu"):
        output = twin.to(memory_format=torch.channels_last)(image)
    expected = network(image)
    torch.testing.assert_close(output, expected, atol=0.05 * expected.abs().max().item(), rtol=0)


@pytest.mark.parametrize("build", [SRCNN, VDSR, DRRN, DRCN])
def test_full_size_networks_start_as_bicubic(build):
    image = picture(build, 5, 5)
    torch.testing.assert_close(build(2, width=8)(image), image)


def test_drrn_is_its_papers_recursion(stirred):
    network, image = stirred(DRRN(2, width=4, units=3)).eval(), picture(DRRN, 6, 6)
    norms = [network.head_norm, *network.second_norms]
    state = start = network.head(4 * image - 2)
    for unit in range(3):
        inner = network.first[0](F.relu(norms[unit](state)))
        state = network.second(F.relu(network.first_norms[unit](inner))) + start
    torch.testing.assert_close(network(image), image + 0.05 * network.tail(F.relu(norms[3](state))))


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (100, 96)])
def test_the_discriminator_gives_one_logit_an_image(size):
    assert Discriminator(width=2)(torch.rand(3, 3, *size)).shape == (3,)


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (SRCNN, {"depth": 2}),
        (VDSR, {"width": 0}),
        (DRRN, {"units": 2.5}),
        (DRRN, {"batch_norm": "no"}),
        (DRCN, {"recursions": -1}),
        (ESPCN, {"width": "64"}),
        (SRResNet, {"blocks": True}),
        (PrimalNet, {"width": 30}),
        (PrimalNet, {"act": "gelu"}),
        (PrimalNet, {"upper_blocks": 11}),
    ],
)
def test_a_bad_option_is_named(build, options):
    with pytest.raises(InputError, match=next(iter(options))):
        build(4, **options)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_srresnets_quick_layers_equal_the_plain_ones(scale, stirred):
    network, image = stirred(SRResNet(scale, width=8, blocks=1)), picture(SRResNet, 5, 7)
    features = network.trunk(network.head((image - 0.5) * 4))
    for stage in network.upsampling:
        features = torch.nn.Sequential(*stage)(features)
    torch.testing.assert_close(network(image), network.tail(features) / 4 + 0.5)
