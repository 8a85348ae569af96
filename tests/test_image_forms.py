"""Each way of saving a picture reads alike through every command."""

import csv
import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bench.cli import run
from bench.imaging.io import read_picture
from bench.weights import read_weights

FORMS = Path(__file__).parent / "fixtures" / "image_forms"
ROWS = list(csv.DictReader((FORMS / "expected.csv").read_text("utf-8").splitlines()))
READABLE = [(row["file"], row["reads_as"]) for row in ROWS if row["reads_as"]]
REFUSED = [row["file"] for row in ROWS if not row["reads_as"]]
NET = """
from torch import nn

def net(scale):
    return nn.Sequential(nn.Conv2d(3, 3 * scale**2, 3, padding=1), nn.PixelShuffle(scale))
"""
forms = pytest.mark.parametrize(("file", "clean"), READABLE)


def slack(file):
    return 2 if file == "cmyk.jpg" else 0


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("net.py").write_text(NET)


def folder_of(file, name):
    Path(name).mkdir()
    shutil.copy(FORMS / file, name)
    return name


def training(folder):
    small = ["--steps=1", "--batch=2", "--patch=8", "--scale=2", "--precision=float32", "--optimizer=sgd"]
    return ["train", "net.py:net", "--data", folder, "--validation", folder, "--out", f"{folder}-run", *small]


def trained(file, folder):
    assert run(training(folder_of(file, folder))) == 0
    return read_weights(Path(f"{folder}-run/model.safetensors"))[0]["0.weight"]


@pytest.fixture
def first_row(capsys):
    def command(*arguments):
        assert run([*map(str, arguments), "--scale", "2", "--format", "csv"]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out)).iloc[0]

    return command


@forms
def test_score(file, clean, first_row):
    for sr, hr in ((file, clean), (clean, file)):
        row = first_row("score", FORMS / sr, FORMS / hr, "--protocol", "rgb", "--metric", "psnr")
        assert row.psnr >= (20 * np.log10(255 / slack(file)) if slack(file) else np.inf)


@forms
def test_eval(file, clean, first_row):
    got, wanted = (first_row("eval", "bicubic", "--data", folder_of(f, f"of {f}")) for f in (file, clean))
    assert got.image == Path(file).stem
    metrics = ["psnr", "ssim", "ifc"]
    assert list(got[metrics]) == pytest.approx(list(wanted[metrics]), abs=1e-9 + 0.02 * slack(file))


@forms
def test_upscale(file, clean):
    for name, target in ((file, "got.png"), (clean, "wanted.png")):
        assert run(["upscale", str(FORMS / name), target, "--method", "bicubic", "--scale", "2"]) == 0
    got, wanted = read_picture(Path("got.png")), read_picture(Path("wanted.png"))
    deep = "16" in file
    assert got.pixels.dtype == (np.uint16 if deep else np.uint8)
    assert np.abs(got.levels / 1 - wanted.levels).max() <= 0.51 * deep + 2 * slack(file)
    assert (got.alpha is not None) == ("alpha" in file)
    if got.alpha is not None:
        alpha = Image.open(FORMS / file).getchannel("A").resize((250, 202), Image.Resampling.BICUBIC)
        assert np.abs(got.alpha / 1 - np.asarray(alpha)).mean() < 0.5


@forms
def test_train(file, clean):
    unlike = "clean_rgb.png" if clean == "clean_grey.png" else "clean_grey.png"
    got, wanted, other = trained(file, "got"), trained(clean, "wanted"), trained(unlike, "other")
    assert (got - wanted).abs().max() <= 0.05 * slack(file) * (other - wanted).abs().max()
    assert not other.equal(wanted)


@pytest.mark.parametrize("file", REFUSED)
def test_a_broken_file_is_refused_by_name(file, capsys):
    folder, clean = folder_of(file, "broken"), str(FORMS / "clean_rgb.png")
    for command in (
        ["score", f"broken/{file}", clean, "--scale", "2"],
        ["score", clean, f"broken/{file}", "--scale", "2"],
        ["eval", "bicubic", "--data", folder],
        ["upscale", folder, "out", "--method", "bicubic"],
        training(folder),
    ):
        assert run(command) == 2
        assert file in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("command", [["score", "sr", "hr"], ["eval", "net.py:net", "--data", "hr"]])
def test_small_and_flat_pictures_keep_their_other_metrics(command, capsys):
    whole = np.asarray(Image.open(FORMS / "clean_rgb.png"))
    for folder, change in (("hr", 0), ("sr", 3)):
        Path(folder).mkdir()
        for name, pixels in {"whole": whole, "small": whole[:30, :30], "flat": whole * 0 + 90}.items():
            Image.fromarray(pixels ^ change).save(f"{folder}/{name}.png")
    assert run([*command, "--scale", "2", "--out", "out"]) == 0
    printed = capsys.readouterr()
    rows = pd.read_csv("out/scores.csv").set_index("image")
    assert np.isfinite(rows[["psnr", "ssim"]]).all(axis=None)
    assert np.isnan(rows.ifc["small"])
    assert "too small for IFC" in printed.err
    assert f"Mean over {rows.ifc.count()} of 3 pictures" in printed.out
