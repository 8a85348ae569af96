from math import inf, nan

import pandas as pd
import pytest

from bench.check import agree, check
from bench.errors import InputError
from bench.provenance import Cell, Environment, ModelInfo, Provenance
from bench.results import Results, overlay


def make(psnr=(30, 31, 32), method="net", protocol="classic", sha="set", weights="w", **others):
    key = {"method": method, "dataset": "own", "scale": 4}
    environment = Environment(commit=None, versions={}, device="cpu", precision="float32")
    cell = Cell(
        **key, images=len(psnr), metrics=["psnr", *others], dataset_sha256=sha, environment=environment
    )
    model = ModelInfo(method=method, scale=4, title=method, weights_sha256=weights)
    images = [f"im{place}" for place in range(len(psnr))]
    scores = pd.DataFrame({**key, "image": images, "psnr": psnr, "ssim": nan, "ifc": nan, **others})
    return Results(Provenance(protocol=protocol, models=[model], cells=[cell]), scores)


@pytest.mark.parametrize(
    "results",
    [
        make(),
        make((29.99, 30.99, 31.99)),
        make((29, 31, 33)),
        make((30, 31, inf)),
        make(method="renamed", weights="other"),
        make(ssim=0.9),
        overlay(make(), make(method="extra")),
    ],
)
def test_check_passes(results):
    verdict = check(results, make())
    assert (verdict.passed, verdict.compared) == (True, 3), verdict.summary


@pytest.mark.parametrize(
    ("results", "baseline", "reason"),
    [
        (make((30, 31, 31.96)), make(), "worse by 0.013"),
        (make(gmsd=0.11), make(gmsd=0.1), "mean GMSD"),
        (make((30, 31)), make(), "missing 1 image: im2"),
        (make((30, 31, 32, 50)), make(), "other pictures"),
        (make(sha="other"), make(), "other pictures"),
        (make(), make(ssim=0.9), "missing SSIM"),
        (make(), overlay(make(), make(method="gone")), "gone on own ×4 is missing"),
        (make((nan, 31, 32)), make(), "became undefined for im0"),
        (make(), make((30, 31, inf)), "no longer identical"),
        (make(protocol="rgb"), make(), "rgb protocol"),
        (make(), Results(Provenance(protocol="classic")), "no score"),
        (make(), make((nan, nan, nan)), "no score"),
    ],
)
def test_check_fails(results, baseline, reason):
    verdict = check(results, baseline)
    assert not verdict.passed
    assert reason in verdict.summary


def test_a_row_deleted_from_both_sides_fails():
    results = make()
    results.scores = results.scores[:2]
    assert not check(results, results).passed


def test_the_worst_image_comes_first_and_names_stay_text():
    worst = check(make((29.9, 30, 32), "a|b"), make()).summary.split("The worst images")[1]
    assert worst.index("im1") < worst.index("im0")
    assert "im2" not in worst
    assert r"a\|b" in worst


def test_tolerances():
    assert check(make((29.9, 30.9, 31.9)), make(), {"psnr": 0.1}).passed
    assert check(make(gmsd=0.05), make(gmsd=0.1), {"gmsd": 0}).passed
    for bad in ({"psrn": 0.1}, {"psnr": nan}, {"psnr": -1}):
        with pytest.raises(InputError, match="tolerance"):
            check(make(), make(), bad)


def test_agree_compares_the_cells_that_both_have():
    record = overlay(make((30, inf, nan), ssim=0.9), make(method="other"))
    verdict = agree(make((30.002, inf, nan), ssim=0.90004), record)
    assert verdict.passed
    assert "Compared 3 rows in 1 cell" in verdict.summary
    assert agree(make(method="new"), record).compared == 0


@pytest.mark.parametrize(
    "change",
    [
        {"psnr": (30.004, 31, 32)},
        {"psnr": (29.996, 31.004, 32)},
        {"psnr": (nan, 31, 32)},
        {"psnr": (30, 31)},
        {"ssim": 0.9001},
        {"ifc": 3.006},
        {"weights": "other"},
        {"sha": "other"},
        {"protocol": "rgb"},
    ],
)
def test_agree_is_two_sided_and_per_image(change):
    same = {"ssim": 0.9, "ifc": 3.0}
    assert not agree(make(**same | change), make(**same)).passed
