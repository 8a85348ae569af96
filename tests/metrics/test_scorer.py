import math
import tracemalloc
from importlib import import_module

import numpy as np
import pytest
import torch

from bench.errors import InputError
from bench.imaging.color import rgb_to_y
from bench.metrics import METRICS, Scorer, ifc, metric_names, psnr, ssim

SHORTEST = {"ms_ssim": 161, "vif": 41, "fsim": 3, "gmsd": 3, "haarpsi": 16}


def test_a_reused_scorer_equals_the_functions(noisy_pair):
    x, y = noisy_pair(80, 90)
    scorer = Scorer(x)
    for image in (y, y[::-1], x, y):
        scores = scorer.score(image)
        assert scores.values == {"psnr": psnr(x, image), "ssim": ssim(x, image), "ifc": ifc(x, image)}
        assert scores.undefined == {}


def test_colour_gets_the_ifc_of_its_luma(noisy_pair):
    x, y = noisy_pair(80, 90, colour=True)
    expected = {"psnr": psnr(x, y), "ssim": ssim(x, y), "ifc": ifc(rgb_to_y(x), rgb_to_y(y))}
    assert Scorer(x).score(y).values == expected


@pytest.mark.parametrize(("side", "reason"), [(40, "too small"), (80, "flat")])
def test_an_undefined_metric_leaves_the_others(side, reason):
    scores = Scorer(np.full((side, side), 100)).score(np.full((side, side), 101))
    assert scores.values["psnr"] == pytest.approx(20 * math.log10(255))
    assert math.isnan(scores.values["ifc"])
    assert list(scores.undefined) == ["ifc"]
    assert reason in scores.undefined["ifc"]


def test_bad_input_is_an_error_and_not_a_nan():
    with pytest.raises(InputError, match="differ in shape"):
        Scorer(np.zeros((8, 8))).score(np.zeros((8, 9)), ["gmsd"])


def test_a_large_pair_is_scored_in_strips(monkeypatch):
    monkeypatch.setattr(import_module("bench.metrics.ifc"), "_KEPT_PIXELS", 0)
    x, y = np.random.default_rng(0).integers(0, 256, (2, 8000, 150), dtype=np.uint8)
    tracemalloc.start()
    Scorer(x).score(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * x.size  # less than one float64 copy of one image


@pytest.mark.parametrize("colour", [False, True])
def test_piq_gets_the_images_as_they_are(noisy_pair, colour):
    import piq

    x, y = noisy_pair(161, 170, colour)
    reference, distorted = (
        torch.tensor(np.atleast_3d(image) / 255).permute(2, 0, 1)[None] for image in (x, y)
    )
    expected = {
        "ms_ssim": piq.multi_scale_ssim(distorted, reference).item(),
        "vif": piq.vif_p(distorted, reference).item(),
        "fsim": piq.fsim(distorted, reference, chromatic=colour).item(),
        "gmsd": piq.gmsd(distorted, reference).item(),
        "haarpsi": piq.haarpsi(distorted, reference).item(),
    }
    assert Scorer(x).score(y, expected).values == pytest.approx(expected, abs=1e-9)


def test_each_metric_knows_which_way_is_better(noisy_pair):
    x, y = noisy_pair(161, 161)
    near, far = (Scorer(x).score(image, METRICS).values for image in (x / 2 + y / 2, y))
    assert {name: near[name] > far[name] for name in METRICS} == {
        name: metric.higher_is_better for name, metric in METRICS.items()
    }


@pytest.mark.parametrize(("name", "side"), SHORTEST.items())
def test_piq_limits(noisy_pair, name, side):
    x, y = noisy_pair(side, side)
    assert math.isfinite(Scorer(x).score(y, [name]).values[name])
    assert "too small" in Scorer(x[1:]).score(y[1:], [name]).undefined[name]
    assert "0..255" in Scorer(x).score(y + 256.0, [name]).undefined[name]


def test_metric_names():
    assert metric_names(["MS-SSIM", "PSNR", "ms_ssim", "HaarPSI"]) == ("ms_ssim", "psnr", "haarpsi")
    assert metric_names("ssim") == ("ssim",)
    with pytest.raises(InputError, match=r"'lpips'.*psnr"):
        metric_names(["lpips"])
