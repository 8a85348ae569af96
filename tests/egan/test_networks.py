import pytest
import torch
from torch import nn
from torch.nn import functional as F

from bench.layers import PReLU, fold, interleave
from egan.discriminator import CBL, Discriminator
from egan.generator import FBP, Generator
from egan.skips import Skips, compact


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("scale", "options", "trained", "folded"),
    [
        (4, {}, 1_447_843, 1_003_843),
        (4, {"width": 32, "hr_width": 8, "depth": 3}, 280_691, 169_571),
        (4, {"depth": 1}, 892_003, 448_963),
        (2, {}, 1_004_899, None),
        (3, {}, 1_189_459, None),
    ],
)
def test_parameter_counts(scale, options, trained, folded):
    network = Generator(scale, **options)
    assert count(network) == trained
    assert folded in (None, count(fold(network)))


SWITCHES = [
    *({"levels": levels} for levels in (1, 2)),
    *({"skips": skips} for skips in (0, 1, 2)),
    {"skip_act": "relu"},
    {"skip_type": "identity"},
    {"act": "relu"},
    {"inputs": "copies"},
]


@pytest.mark.parametrize("switch", SWITCHES, ids=str)
def test_every_variant_starts_as_bicubic_learns_everywhere_and_folds(switch):
    network, x = Generator(3, width=8, hr_width=4, depth=2, **switch), torch.rand(2, 3, 7, 9)
    torch.testing.assert_close(network(x), F.interpolate(x, scale_factor=3, mode="bicubic"))
    nn.init.normal_(network.tail.weight)
    network(x).square().sum().backward()
    assert all(parameter.grad.any() for parameter in network.parameters())
    torch.testing.assert_close(fold(network)(x), network.eval()(x))


@pytest.mark.parametrize("stride", [2, 3, 4])
def test_a_fractionally_strided_layer_is_a_transposed_convolution_norm_and_prelu(stride):
    layer, x = FBP(5, 2, stride, "prelu"), torch.randn(1, 5, 6, 7)
    phases = layer.conv.weight.view(stride, stride, 2, 5, 3, 3).flip(4, 5)
    kernel = phases.permute(3, 2, 4, 0, 5, 1).reshape(5, 2, 3 * stride, 3 * stride)
    expected = F.conv_transpose2d(x, kernel, stride=stride, padding=stride)
    layer.act.weight.data.uniform_()
    expected = F.prelu(layer.norm(expected), layer.act.weight)
    torch.testing.assert_close(interleave(layer(x), stride), expected)


def test_prelu_has_torchs_values_and_gradients_unlike_the_printed_eq_5():
    ours, theirs, x = PReLU(4), nn.PReLU(4), torch.randn(2, 4, 5, 3).requires_grad_()
    theirs.weight.data = ours.weight.data.uniform_(-1, 1).clone()
    torch.testing.assert_close(ours(x), theirs(x))
    gradients = [torch.autograd.grad(act(x).sin().sum(), (x, act.weight)) for act in (ours, theirs)]
    torch.testing.assert_close(*gradients)
    slope = ours.weight[:, None, None]
    printed = x.clamp(min=0) + slope * x.clamp(min=0)
    assert not printed[x < 0].any()
    assert ours(x)[x < 0].all()


def test_merged_skips_are_the_explicit_sum_of_eq_17():
    skips, x = Skips(4, 3, 2, count=3, relu=False), torch.randn(2, 4, 5, 6)
    for parameter in skips.parameters():
        nn.init.normal_(parameter)
    outputs = skips(x), sum(conv(x) for conv in skips.convs)
    torch.testing.assert_close(*outputs, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(y.square().mean(), list(skips.parameters())) for y in outputs]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("switch", [{}, *SWITCHES], ids=str)
def test_a_compact_state_loads_as_the_same_function(switch):
    trained, loaded = (Generator(2, width=8, hr_width=4, depth=1, **switch).eval() for _ in range(2))
    for parameter in [*trained.parameters(), *loaded.parameters()]:
        nn.init.normal_(parameter, std=0.1)
    state, x = compact(trained.state_dict(), switch), torch.rand(1, 3, 6, 7)
    loaded.load_state_dict(state)
    torch.testing.assert_close(loaded(x), trained(x))
    assert any(".convs.1." in name for name in state) == ("skip_act" in switch)


def test_under_adam_three_linear_skips_train_as_one_at_three_times_the_rate():
    x, target = torch.randn(2, 2, 4, 6, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def trained(count, rate):
        skips = Skips(4, 4, 1, count, relu=False).double()
        optimizer = torch.optim.Adam(skips.parameters(), rate)
        for _ in range(20):
            optimizer.zero_grad()
            F.mse_loss(skips(x), target).backward()
            optimizer.step()
        return skips(x)

    torch.testing.assert_close(trained(3, 0.01), trained(1, 0.03))
    assert not torch.allclose(trained(3, 0.01), trained(1, 0.01))


def test_the_discriminator_has_ten_convolutions_from_64_to_512():
    network = Discriminator()
    widths = [
        m.out_channels for m in network.modules() if isinstance(m, nn.Conv2d) and m.kernel_size == (3, 3)
    ]
    assert widths == [64, *[128] * 3, *[256] * 3, *[512] * 3]
    assert count(network) == 4_945_729


def test_a_discriminator_module_adds_its_two_skips():
    module, x = CBL(3, 5, 2), torch.randn(2, 3, 8, 9)
    expected = F.leaky_relu(module.norm(module.conv(x)), 0.2) + module.skips[0](x) + module.skips[1](x)
    torch.testing.assert_close(module(x), expected)


@pytest.mark.parametrize("side", [32, 45])
def test_the_discriminator_gives_one_probability_an_image(side):
    probability = Discriminator(4)(torch.rand(3, 3, side, side)).sigmoid()
    assert probability.shape == (3,)
    assert ((probability > 0) & (probability < 1)).all()
