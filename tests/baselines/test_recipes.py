import inspect
import json

import pytest
import torch
from torch.nn import functional as F

from baselines import drcn, drrn, dual_regression, espcn, srcnn, srgan, vdsr
from bench.errors import InputError
from bench.recipe import GENERATOR, Batch

PRIMAL = {"width": 8, "blocks": 2, "upper_blocks": 1, "act": "prelu"}
GAN = {"vgg": "random", "discriminator_width": 2}
METHODS = {  # each with small options for its network and its recipes
    "srcnn": (srcnn.RETRAINED, {"width": 8}, {}),
    "vdsr": (vdsr.RETRAINED, {"width": 8, "depth": 3}, {}),
    "drrn": (drrn.RETRAINED, {"width": 8, "units": 2}, {}),
    "drcn": (drcn.METHOD, {"width": 8, "recursions": 3}, {}),
    "espcn": (espcn.METHOD, {"width": 8}, {}),
    "srresnet": (srgan.SRRESNET, {"width": 8, "blocks": 1}, {}),
    "srgan": (srgan.SRGAN, {"width": 8, "blocks": 1}, GAN),
    "dualreg": (dual_regression.METHOD, PRIMAL, {}),
    "dualreg@gan": (dual_regression.GAN, PRIMAL, GAN),
}
REACHES = {  # the networks that each term must train
    "pixel": {GENERATOR},
    "recursions": {GENERATOR},
    "perceptual": {GENERATOR},
    "adversarial": {GENERATOR},
    "vector": {GENERATOR},
    "dual": {GENERATOR, "dual"},
    "unpaired": {GENERATOR, "dual"},
    "discriminator": {"discriminator"},
}


@pytest.fixture
def stages(stirred):
    """Each stage of a small method, with its networks and a batch."""

    def walk(name, recipe, scale, sizes=None, **options):
        method, small, cheap = METHODS[name]
        networks = {GENERATOR: stirred(method.build(scale, **{**method.options, **small, **(sizes or {})}))}
        channels, side = 3 if method.color == "rgb" else 1, 36 // scale
        hr = torch.rand(2, channels, 36, 36)
        lr = torch.rand_like(hr) if method.input == "bicubic" else torch.rand(2, channels, side, side)
        for stage in method.recipes[recipe](scale, **cheap, **options):
            networks = {key: build() for key, build in stage.networks.items()} | networks
            for network in networks.values():
                network.to(memory_format=torch.channels_last).zero_grad()
            yield stage, networks, Batch(lr, hr, torch.rand_like(lr) if stage.unpaired else None)

    return walk


def reached(loss, networks):
    def reaches(network):
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        found = parameters and torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
        return any(gradient is not None and gradient.any() for gradient in found)

    return {name for name, network in networks.items() if reaches(network)}


@pytest.mark.parametrize(("recipe", "scale"), [("fast", 4), ("paper", 3)])
@pytest.mark.parametrize("name", METHODS)
def test_each_term_trains_the_networks_that_it_should(name, recipe, scale, stages):
    for stage, networks, batch in stages(name, recipe, scale):
        with torch.autocast("cpu", enabled=recipe == "fast"):
            losses = stage.objective(networks, batch)
        for term, loss in losses.items():
            assert (loss.shape, loss.dtype) == ((), torch.float32)
            assert reached(loss, networks) == REACHES[term], (stage.name, term)
        sum(losses.values()).backward()
        for key, network in networks.items():
            gradients = [p.grad is not None and p.grad.isfinite().all() for p in network.parameters()]
            assert set(map(bool, gradients)) == {key in stage.optimizers}, (stage.name, key)


@pytest.mark.parametrize(
    ("name", "options", "terms", "optimised"),
    [
        ("dualreg", {}, "pixel dual unpaired", "generator dual"),
        ("dualreg", {"sizes": {"single_stage": True}}, "pixel dual unpaired", "generator dual"),
        ("dualreg", {"dual": "bicubic"}, "pixel dual unpaired", "generator"),
        ("dualreg", {"unpaired_weight": 0}, "pixel dual", "generator dual"),
        ("dualreg", {"dual_weight": 0, "pixel_loss": "mse"}, "pixel", "generator"),
        (
            "dualreg@gan",
            {"dual_weight": 0, "adv": "lsgan"},
            "pixel perceptual adversarial vector discriminator",
            "generator discriminator",
        ),
        ("srgan", {"perceptual_weight": 0}, "pixel adversarial discriminator", "generator discriminator"),
    ],
)
def test_switches_choose_the_last_stages_terms(name, options, terms, optimised, stages):
    *_, (stage, networks, batch) = stages(name, "fast", 4, **options)
    losses = stage.objective(networks, batch)
    assert set(losses) == set(terms.split())
    assert reached(sum(losses.values()), networks) == set(stage.optimizers) == set(optimised.split())
    assert ("vgg" in networks) == ("perceptual" in losses)


def test_srgans_paper_loss_term_by_term(stages):
    *_, (stage, networks, batch) = stages("srgan", "paper", 4)
    fake, vgg, discriminator = networks[GENERATOR](batch.lr), networks["vgg"], networks["discriminator"]
    on_real, on_fake = discriminator(batch.hr).sigmoid(), discriminator(fake).sigmoid()
    expected = {
        "perceptual": F.mse_loss(vgg(fake).relu() / 12.75, vgg(batch.hr).relu() / 12.75),
        "adversarial": -1e-3 * on_fake.log().mean(),
        "discriminator": -(on_real.log() + (1 - on_fake).log()).mean(),
    }
    torch.testing.assert_close(stage.objective(networks, batch), expected, atol=0, rtol=1e-4)


def test_drcn_supervises_every_recursion(stages):
    ((stage, networks, batch),) = stages("drcn", "paper", 2, alpha=0.3)
    network = networks[GENERATOR]
    features, images = network.embedding(4 * batch.lr - 2), []
    for _ in range(3):
        features = network.recursion(features).relu()
        images.append(batch.lr + 0.05 * network.reconstruction(features))
    votes = network.votes.exp()
    average = sum(vote * image for vote, image in zip(votes, images, strict=True)) / votes.sum()
    expected = {
        "pixel": 0.7 * (average - batch.hr).square().sum() / (2 * 2),
        "recursions": 0.3 * sum((image - batch.hr).square().sum() for image in images) / (2 * 3 * 2),
    }
    torch.testing.assert_close(stage.objective(networks, batch), expected)
    torch.testing.assert_close(network(batch.lr), average)


@pytest.mark.parametrize("name", METHODS)
def test_options_can_be_routed_by_name_and_saved(name):
    def options(function):
        _scale, *rest = inspect.signature(function).parameters.values()
        assert all(p.kind is p.KEYWORD_ONLY and p.annotation is not p.empty for p in rest)
        return {parameter.name: parameter.default for parameter in rest}

    method = METHODS[name][0]
    assert {"fast", "paper"} <= set(method.recipes)
    for recipe in method.recipes.values():
        assert not options(recipe).keys() & options(method.build).keys()
        defaults = options(recipe) | options(method.build)
        assert json.loads(json.dumps(defaults)) == defaults


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("drcn", {"alpha": 2}),
        ("srgan", {"adv_patch": 16}),
        ("srgan", {"adv_weight": float("nan")}),
        ("srgan", {"discriminator": "baselines.srgan:Nothing"}),
        ("dualreg", {"dual_weight": -1}),
        ("dualreg", {"pixel_loss": "l3"}),
        ("dualreg@gan", {"adv": "hinge"}),
    ],
)
def test_a_bad_option_is_named(name, options):
    with pytest.raises(InputError, match=next(iter(options))):
        METHODS[name][0].recipes["fast"](4, **options)
