"""One contract, over every method in the catalogue."""

import numpy as np
import pytest
import torch
from torch import nn

from bench.catalog import CATALOG
from bench.inference import run, tiling
from bench.inference.run import Runner
from bench.layers import fold
from bench.loading import Model, find_method, has_weights, seeded, weights_file
from bench.provenance import ModelInfo

CPU = torch.device("cpu")
NARROW = {"width": 16}
"""Depth, and so reach, stays as shipped. Width only costs time."""


def scrambled(name, scale):
    """A model in which every layer matters: fresh ones start with zeros that would hide faults."""
    method = find_method(name).method
    options = {} if name == "bicubic" else {**method.options, **NARROW}
    network = seeded(lambda: method.build(scale, **options))
    generator = torch.Generator().manual_seed(1)
    with torch.no_grad():
        for parameter in network.parameters():
            size = 0.1 / parameter[0].numel() ** 0.5 if parameter.ndim > 1 else 0.02
            parameter += size * torch.randn(parameter.shape, generator=generator)
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.running_mean.normal_(0, 0.1, generator=generator)
                module.running_var.uniform_(1, 2, generator=generator)
    return Model(method, network.eval(), ModelInfo(method=name, scale=scale, title=name))


def picture(*shape):
    return np.random.default_rng(0).uniform(0, 255, shape)


everything = pytest.mark.parametrize(
    ("name", "scale"),
    [(name, scale) for name in CATALOG for scale in (2, 3, 4) if scale in find_method(name).method.scales],
)


@everything
def test_odd_tiny_and_grey_pictures_grow_by_the_scale(name, scale):
    runner = Runner(scrambled(name, scale), CPU)
    for shape in [(1, 1, 3), (2, 5), (7, 13, 3), (9, 4)]:
        output = runner(picture(*shape))
        assert output.shape == (shape[0] * scale, shape[1] * scale, *shape[2:])
        assert 0 <= output.min() <= output.max() <= 255


@everything
def test_folded_equals_unfolded(name, scale):
    model = scrambled(name, scale)
    x = torch.rand(
        2, 1 if model.method.color == "y" else 3, 11, 14, generator=torch.Generator().manual_seed(0)
    )
    with torch.no_grad():
        torch.testing.assert_close(fold(model.network)(x), model.network(x), rtol=1e-4, atol=2e-5)


@everything
def test_tiled_equals_whole(name, scale, monkeypatch):
    runner = Runner(scrambled(name, scale), CPU)
    if runner.halo is None:
        monkeypatch.setitem(run.LAYER_BYTES, "cpu", 1)
        assert name.startswith("dualreg")
        assert len(runner.tiles(300, 300)) == 1  # Global pooling: only whole images give true scores.
        return
    side = 2 * runner.halo + 23
    for shape, grid in [((side, 7, 3), (2, 1)), ((6, side, 3), (1, 3))]:
        lr = picture(*shape)
        whole = runner(lr)
        with monkeypatch.context() as patch:
            tiles = tiling.grid(*shape[:2], *grid, runner.halo, runner.align)
            patch.setattr(runner, "tiles", lambda *_, tiles=tiles: tiles)
            assert any(rows.read.start or columns.read.start for rows, columns in tiles)
            np.testing.assert_allclose(runner(lr), whole, atol=2e-3)


@everything
def test_no_output_pixel_sees_past_the_halo(name, scale):
    """Distant pixels matter too little for a comparison of outputs to show a halo that is short by one."""
    model = scrambled(name, scale)
    halo = getattr(model.network, "halo", model.method.halo)
    if halo is None:
        return
    side, factor = 2 * halo + 12, scale if model.method.input == "lr" else 1
    network = model.network.double()
    for centre in range(halo + 4, halo + 8):
        x = torch.rand(
            1, 1 if model.method.color == "y" else 3, side, 3, dtype=torch.float64
        ).requires_grad_()
        network(x)[:, :, centre * factor : (centre + 1) * factor].square().sum().backward()
        seen = x.grad.abs().sum((0, 1, 3)).nonzero()
        assert centre - halo <= seen.min() <= seen.max() <= centre + halo


@pytest.mark.parametrize("name", [name for name in CATALOG if find_method(name).method.recipes])
def test_every_trainable_method_has_both_recipes(name):
    method = find_method(name).method
    for recipe in ("fast", "paper"):
        assert all(stage.steps > 0 for stage in method.recipes[recipe](method.scales[-1]))


def test_the_shipped_weights_stay_under_35_mb():
    ours = [source for source in map(find_method, CATALOG) if source.method.recipes]
    files = [weights_file(s, scale) for s in ours for scale in s.method.scales if has_weights(s, scale)]
    assert 0 < sum(path.stat().st_size for path in files) < 35e6
