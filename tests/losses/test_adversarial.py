import math

import pytest
import torch
from scipy.spatial.distance import jensenshannon
from torch import nn

from bench.errors import InputError
from bench.losses.adversarial import (
    frozen,
    least_squares_discriminator,
    least_squares_generator,
    log_discriminator,
    log_generator,
    named_discriminator,
)

OUTCOMES = 4


def samples(seed):
    """Real and generated draws from four outcomes, and the two distributions."""
    generator = torch.Generator().manual_seed(seed)
    counts = torch.randint(1, 20, (2, OUTCOMES), generator=generator)
    real, fake = (torch.arange(OUTCOMES).repeat_interleave(row) for row in counts)
    return real, fake, *(counts / counts.sum(1, keepdim=True))


def slope(loss, logit):
    logit = torch.tensor([logit], requires_grad=True)
    return torch.autograd.grad(loss(logit), logit)[0].item()


@pytest.mark.parametrize("seed", range(3))
def test_descent_on_the_log_loss_finds_the_discriminator_of_eq_7(seed):
    real, fake, p_data, p_g = samples(seed)
    logits = torch.zeros(OUTCOMES, requires_grad=True)
    for _ in range(300):
        logits.data -= 4 * torch.autograd.grad(log_discriminator(logits[real], logits[fake]), logits)[0]
    torch.testing.assert_close(logits.sigmoid(), p_data / (p_data + p_g), atol=1e-3, rtol=0)


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_eq_12_and_the_printed_eq_10_misses_it(seed):
    real, fake, p, q = samples(seed)
    logits = (p / q).log()
    value = -log_discriminator(logits[real], logits[fake]).item()
    assert value == pytest.approx(2 * jensenshannon(p, q) ** 2 - math.log(4), abs=1e-5)
    # Eq. 10 halves the ratio, where it should halve the ratio's denominator.
    printed = (p * (p / (p + q) / 2).log() + q * (q / (p + q) / 2).log()).sum().item() - math.log(4)
    assert value - printed == pytest.approx(2.773, abs=1e-3)


@pytest.mark.parametrize(
    ("real", "fake", "expected"),
    [([1.0], [0.0], 0), ([0.5], [0.5], 0.25), ([0.0], [1.0], 1), ([0.8, 0.6], [0.3], 0.095)],
)
def test_eq_16_by_hand(real, fake, expected):
    assert least_squares_discriminator(torch.tensor(real), torch.tensor(fake)) == pytest.approx(expected)


def test_generator_terms_by_hand():
    assert least_squares_generator(torch.tensor([0.5, 0.9])) == pytest.approx(0.13)
    assert log_generator(torch.tensor([0.5, 0.1]).logit()) == pytest.approx(-math.log(0.05) / 2)


def test_the_log_loss_punishes_an_accepted_fake_without_bound():
    sure = torch.tensor([200.0])
    for logit in (20.0, 200.0):
        assert log_discriminator(sure, torch.tensor([logit])) == pytest.approx(logit)
        assert slope(lambda fake: log_discriminator(sure, fake), logit) == pytest.approx(1)


def test_least_squares_behind_a_sigmoid_saturates_where_the_log_loss_does_not():
    assert abs(slope(lambda fake: least_squares_generator(fake.sigmoid()), -15.0)) < 1e-6
    assert abs(slope(lambda fake: least_squares_discriminator(torch.ones(1), fake.sigmoid()), 15.0)) < 1e-6
    assert slope(log_generator, -15.0) == pytest.approx(-1)


def test_losses_of_bfloat16_scores_are_float32():
    scores = torch.full((2,), 0.3, dtype=torch.bfloat16)
    losses = [
        least_squares_discriminator(scores, scores),
        least_squares_generator(scores),
        log_discriminator(scores, scores),
        log_generator(scores),
    ]
    assert {loss.dtype for loss in losses} == {torch.float32}


@pytest.mark.parametrize("autocast", [False, True])
def test_frozen_holds_even_between_two_trainable_calls(autocast):
    layer, image = nn.Linear(2, 1), torch.ones(1, 2, requires_grad=True)
    with torch.autocast("cpu", enabled=autocast):
        before = layer(image.detach())
        with frozen(layer):
            inside = layer(image)
        after = layer(image.detach())
    (before + 10 * inside + after).backward()
    assert layer.weight.grad.tolist() == [[2, 2]]
    torch.testing.assert_close(image.grad, 10 * layer.weight, atol=0.1, rtol=0)


def test_frozen_restores_each_flag_after_an_error():
    layer = nn.Linear(2, 1)
    layer.bias.requires_grad_(False)
    with pytest.raises(RuntimeError), frozen(layer):
        layer(torch.ones(3))
    assert (layer.weight.requires_grad, layer.bias.requires_grad) == (True, False)


@pytest.mark.parametrize("name", ["no_such_module:D", "torch.nn:NoSuchClass", "not a name", "math:pi"])
def test_a_bad_discriminator_name_is_bad_input(name):
    with pytest.raises(InputError, match=name):
        named_discriminator(name, 8)
