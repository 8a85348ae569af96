"""What PSNR, SSIM and IFC have in common."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from bench.errors import InputError
from bench.imaging.io import read_picture
from bench.metrics import ifc, psnr, ssim

PAIRS = Path(__file__).parents[1] / "fixtures" / "metric_pairs"
ROWS = list(csv.DictReader((PAIRS / "expected.csv").read_text().splitlines()))
each_metric = pytest.mark.parametrize("metric", [psnr, ssim, ifc])


@each_metric
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_equals_the_original_matlab_code(metric, row):
    value = metric(read_picture(PAIRS / row["ref"]).pixels, read_picture(PAIRS / row["dist"]).pixels)
    assert type(value) is float
    assert value == pytest.approx(float(row[metric.__name__]), abs=1e-8)


@each_metric
def test_type_and_layout_change_nothing(metric, noisy_pair):
    x, y = noisy_pair(75, 90)
    expected = metric(x, y)
    for convert in (
        lambda image: image.astype(np.float32),
        lambda image: np.asfortranarray(image, np.float64),
        lambda image: image.tolist(),
        torch.from_numpy,
        lambda image: torch.tensor(image, dtype=torch.bfloat16, requires_grad=True),
    ):
        assert metric(convert(x), convert(y)) == pytest.approx(expected, abs=1e-12)


@each_metric
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_tensors_on_a_gpu(metric, noisy_pair):
    x, y = noisy_pair(75, 90)
    assert metric(torch.from_numpy(x).cuda(), torch.from_numpy(y).cuda().half()) == metric(x, y)


@each_metric
def test_more_noise_scores_lower_and_inputs_are_left_alone(metric, noisy_pair):
    x = noisy_pair(80, 80)[0].astype(float)
    x.flags.writeable = False
    noise = np.random.default_rng(0).normal(size=x.shape)
    assert (np.diff([metric(x, x + sigma * noise) for sigma in (0, 1, 3, 10, 30)]) < 0).all()


@each_metric
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.zeros((80, 81)), "differ in shape"),
        (np.zeros((1, 80)), "differ in shape"),
        (np.zeros(80), "expected H×W"),
        (np.zeros((3, 80, 80)), "expected H×W"),
        (np.zeros((0, 0)), "expected H×W"),
        (np.where(np.eye(80), np.nan, 0), "NaN"),
        (np.where(np.eye(80), -np.inf, 0), "infinite"),
        (np.zeros((80, 80), complex), "real numbers"),
    ],
)
def test_bad_input(metric, bad, cause):
    for pair in [(np.zeros((80, 80)), bad), (bad, np.zeros((80, 80)))]:
        with pytest.raises(InputError, match=cause):
            metric(*pair)


def test_scoring_imports_nothing_heavy():
    script = """
import sys, numpy, bench.imaging.degrade, bench.imaging.io, bench.metrics
x = numpy.random.default_rng(0).random((80, 80))
bench.metrics.Scorer(x).score(x)
print(*{"torch", "piq", "scipy", "cv2"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=PAIRS.parents[2]).strip() == b""
