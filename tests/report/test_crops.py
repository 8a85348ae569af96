import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import color, data, metrics
from torch import nn

from bench import Method, crops, evaluate, results
from bench.cli import run
from bench.data.datasets import open_dataset
from bench.imaging.color import quantize
from bench.inference.run import load_runners
from bench.loading import find_methods
from bench.protocol import CLASSIC
from bench.report import record
from bench.report.boxes import BOXES, Box, find_box
from bench.report.crops import Comparison, crop_figure, crop_psnr, overview
from bench.report.record import beside_record

HR = data.astronaut()[:130, 150:290]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(record, "RECORD", tmp_path / "record")
    monkeypatch.setattr(crops, "RECORD", tmp_path / "record")
    for folder, pixels in (("hr", HR), ("theirs", HR ^ 7)):
        Path(folder).mkdir()
        Image.fromarray(pixels).save(f"{folder}/a.png")


def comparisons(*folders):
    return crops.for_report([Path(f) for f in folders], [results.load(Path(f)) for f in folders])


def test_fixed_boxes_lie_inside_their_pictures(data_dir):
    for name, boxes in BOXES.items():
        for image, box in boxes.items():
            width, height = Image.open(open_dataset(name).files[image]).size
            assert box.top + box.side <= height - 8
            assert box.left + box.side <= width - 8


def test_a_users_box_is_the_most_detailed_window():
    picture = np.zeros((200, 300), np.uint8)
    picture[80:176, 160:256] = np.random.default_rng(0).integers(0, 256, (96, 96))
    assert find_box("mine", "a", picture) == Box(80, 160)
    assert find_box("mine", "a", picture[:30, :30]) == Box(0, 0, 30)


def test_the_figure_holds_each_crop_exactly():
    box = Box(8, 8)
    hr, crop = box.of(HR), box.of(HR ^ 7)
    comparison = Comparison(
        "a$b$", "写真", 4, "classic", overview(HR, box), hr, [("_my_net & $\\x$" * 3, crop)]
    )
    png = crop_figure(comparison).files["png"]
    assert png == crop_figure(comparison).files["png"]
    drawn = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
    assert np.array_equal(drawn[12:300:3, -300:-12:3], crop)
    planes = (color.rgb2ycbcr(image)[..., 0].round() for image in (hr, crop))
    assert crop_psnr(hr, crop) == pytest.approx(
        metrics.peak_signal_noise_ratio(*planes, data_range=255), 1e-4
    )


@pytest.mark.parametrize("scale", [2, 3, 5])
def test_the_box_and_its_halo_give_the_whole_pictures_pixels(scale):
    widths = []

    class Net(nn.Sequential):
        def forward(self, x):
            widths.append(x.shape[3])
            return torch.sigmoid(super().forward(x))

    def build(scale):
        return Net(nn.Conv2d(3, 3 * scale**2, 7, padding=3), nn.PixelShuffle(scale))

    (runner,) = load_runners(find_methods([Method("net", build, scales=(scale,), halo=3)], None), [], "cpu")
    ((_, crop),) = crops.compare([runner], open_dataset("samples"), "chelsea", CLASSIC).crops
    assert max(widths) <= 96 // scale + 8
    whole = quantize(runner(CLASSIC.shrink(CLASSIC.crop(data.chelsea(), scale), scale, "rgb")))
    assert np.abs(BOXES["samples"]["chelsea"].of(whole) / 1 - crop).mean() < 1e-3


def test_the_command_takes_methods_and_folders(capsys):
    command = ["crops", "bicubic", "theirs", "--data", "hr", "--out", "figures"]
    assert run(command) == run(command) == 0
    assert Image.open(capsys.readouterr().out.splitlines()[0]).width > 4 * 288
    Path("figures/hr_a_x4.png").write_text("mine")
    assert run(command) == 2
    assert Path("figures/hr_a_x4.png").read_text() == "mine"


def test_a_report_needs_neither_pictures_nor_models():
    assert run(["eval", "bicubic", "--data", "hr", "--out", "A"]) == 0
    assert run(["score", "theirs", "hr", "--scale", "4", "--name", "a/b & c", "--out", "B"]) == 0
    shutil.rmtree("hr")
    shutil.rmtree("theirs")
    (comparison,) = comparisons("A", "B", "B")
    assert [title for title, _ in comparison.crops] == ["Bicubic", "a/b & c"]
    assert np.array_equal(comparison.crops[1][1], comparison.hr ^ 7)
    assert run(["report", "A", "B", "--alone", "--out", "report"]) == 0
    assert "(crops.png)" in Path("report/README.md").read_text("utf-8")
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
        assert subprocess.run(command, cwd="report", capture_output=True).returncode == 0
    assert run(["report", "A", "B", "--alone", "--no-crops", "--out", "report"]) == 0
    assert not list(Path("report").glob("*.png"))


def test_the_record_holds_no_pictures_and_its_methods_are_run():
    evaluate("bicubic", "samples", metrics="psnr", out="record")
    assert run(["report", "record", "--out", "reports"]) == 0
    assert not [*Path("record").rglob("*.png"), *Path("reports").glob("*.png")]
    evaluate(nn.Upsample(scale_factor=4), "samples", metrics="psnr", out="mine")
    given = beside_record([results.load(Path("mine"))])
    (comparison,) = crops.for_report([Path("mine")], given)
    assert [title for title, _ in comparison.crops] == ["Bicubic", "Upsample"]
    given[1].provenance.models[0].weights_sha256 = "other weights"
    assert len(crops.for_report([Path("mine")], given)[0].crops) == 1
