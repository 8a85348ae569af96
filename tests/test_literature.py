"""Per-image scores against MATLAB's, a separate implementation's, and BasicSR's."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

from bench import evaluate, imresize
from bench.imaging.io import read_picture
from bench.results import RECORD, SCORE_KEY, load
from tests import peers

EXPECTED = {"psnr": 0.003, "ssim": 5e-5, "ifc": 0.005}
MATLAB = dict.fromkeys(EXPECTED, 1e-6)


def assert_match(measured, expected, tolerances):
    both = expected.merge(measured, on=SCORE_KEY, how="left", suffixes=("", "_measured"))
    assert len(both) == len(expected) > 0
    for metric, tolerance in tolerances.items():
        np.testing.assert_allclose(both[f"{metric}_measured"], both[metric], rtol=0, atol=tolerance)


def measure(expected, protocol):
    cells = expected.groupby(["method", "dataset"])["scale"].unique()
    return pd.concat(
        evaluate(*key, list(map(int, scales)), protocol=protocol) for key, scales in cells.items()
    )


def part(quick):
    return pytest.mark.parametrize("rows", [quick, pytest.param("scale > 0", marks=pytest.mark.exhaustive)])


@part("dataset == 'Set5' or (dataset == 'Set14' and scale == 3)")
def test_bicubic_under_huang2015_is_matlabs(data_dir, reference_dir, rows):
    expected = pd.read_csv(reference_dir / "matlab_huang2015.csv", dtype={"image": str}).query(rows)
    assert_match(measure(expected, "huang2015"), expected, MATLAB)


@part(
    "(dataset == 'Set5' and scale == 4 and method != 'drrn') or (dataset == 'Set14' and method == 'bicubic')"
)
def test_released_weights_match_a_separate_implementation(data_dir, reference_dir, rows):
    expected = pd.read_csv(reference_dir / "expected_scores.csv", dtype={"image": str}).query(rows)
    assert_match(measure(expected, "classic"), expected, EXPECTED)


def test_the_record_matches_every_row_of_that_implementation(reference_dir):
    expected = pd.read_csv(reference_dir / "expected_scores.csv", dtype={"image": str})
    assert_match(load(RECORD).scores, expected, EXPECTED)


class Nearest(nn.Module):
    def forward(self, x):
        return nn.functional.interpolate(x, scale_factor=3) * 0.9 + 0.031


@pytest.mark.parametrize(("protocol", "luma"), [("basicsr", True), ("rgb", False)])
def test_scores_equal_basicsrs_own_functions(photos, protocol, luma):
    for row in evaluate(Nearest(), photos, 3, protocol=protocol, metrics=["psnr", "ssim"]).itertuples():
        hr = np.asarray(Image.open(photos / f"{row.image}.png").convert("RGB"))[:96, :108]
        lr = torch.from_numpy(imresize(hr, 1 / 3)).permute(2, 0, 1)[None] / 255
        sr = (Nearest()(lr)[0].permute(1, 2, 0) * 255).round().byte().numpy()
        pair = (sr[..., ::-1], hr[..., ::-1], 3)
        assert row.psnr == pytest.approx(peers.calculate_psnr(*pair, test_y_channel=luma), abs=1e-4)
        assert row.ssim == pytest.approx(peers.calculate_ssim(*pair, test_y_channel=luma), abs=1e-4)


@pytest.mark.parametrize("protocol", ["classic", "lapsrn"])
def test_float_protocols_against_the_steps_written_out(photos, protocol):
    scores = evaluate(Nearest(), photos, 3, protocol=protocol, metrics="psnr").set_index("image")["psnr"]
    for image in ("coffee", "camera"):
        hr = read_picture(photos / f"{image}.png").pixels[:96, :108].astype(float)
        sr = imresize(hr, 1 / 3).repeat(3, 0).repeat(3, 1) * 0.9 + 0.031 * 255
        if protocol == "lapsrn" or hr.ndim == 2:
            sr = sr.round()
        if hr.ndim == 3:  # A grey picture is scored on its own full-range values.
            hr, sr = (16 + x @ [65.481, 128.553, 24.966] / 255 for x in (hr, sr))
        if protocol == "classic":
            hr, sr = hr.round(), sr.round()
        error = ((hr - sr)[3:-3, 3:-3] ** 2).mean()
        assert scores[image] == pytest.approx(10 * np.log10(255**2 / error), abs=1e-3)
