import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms
from skimage import data
from torch import nn
from torch.nn import functional as F

from bench import Method, evaluate, imresize
from bench import upscale as upscaling
from bench.cli import run
from bench.imaging.io import Picture, read_picture, write_picture
from bench.inference import run as inference
from bench.upscale import upscale

PICTURE = data.astronaut()[40:130, 180:283]


class Tiny(nn.Module):
    def __init__(self, scale, channels=3):
        super().__init__()
        self.scale, self.conv = scale, nn.Conv2d(channels, channels * scale**2, 3, padding=1)

    def forward(self, x):
        return F.interpolate(x, scale_factor=self.scale) + 0.1 * F.pixel_shuffle(self.conv(x), self.scale)


class Pooling(nn.Module):
    """Its output depends on the mean of whatever it is shown, as with channel attention."""

    def forward(self, x):
        return F.interpolate(0.5 * x + 0.5 * x.mean(), scale_factor=2, mode="bilinear")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_picture(Path(f"in/{name}.png"), Picture(PICTURE[:12, :14]))


@pytest.fixture
def command(capsys):
    def call(*arguments, status=0):
        assert run(["upscale", "--method", "bicubic", *arguments]) == status
        return capsys.readouterr().err

    return call


@pytest.mark.parametrize(
    "method", ["bicubic", Method("luma", lambda scale: Tiny(scale, 1), "y", halo=1), Method("colour", Tiny)]
)
@pytest.mark.parametrize("scale", [3, 4])
def test_saved_pictures_score_as_eval_does(method, scale, capsys):
    for name, hr in (("colour", PICTURE), ("grey", PICTURE[..., 1])):
        write_picture(Path(f"hr/{name}.png"), Picture(hr))
        rgb = np.dstack([hr] * 3) if hr.ndim == 2 else hr
        lr = imresize(rgb[: 90 // scale * scale, : 103 // scale * scale], 1 / scale)
        write_picture(Path(f"lr/{name}x{scale}.png"), Picture(lr))
    upscale(Path("lr"), Path("sr"), method, scale, device="cpu")
    for protocol in ("basicsr", "rgb"):
        assert run(["score", "sr", "hr", f"--scale={scale}", "--protocol", protocol, "--format", "csv"]) == 0
        scored = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)
        wanted = evaluate(method, "hr", scale, protocol=protocol, device="cpu")
        columns = ["image", "psnr", "ssim", "ifc"]
        assert scored[columns].to_numpy().tolist() == wanted[columns].map(str).to_numpy().tolist()


def test_alpha_depth_and_profile_are_kept(command):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    pixels = PICTURE[:20, :24].astype(np.uint16) * 200 + 5001
    alpha = np.tile(np.linspace(0, 65535, 24).astype(np.uint16), (20, 1))
    write_picture(Path("deep.png"), Picture(pixels, alpha, profile))
    command("deep.png", "big.png")
    big = read_picture(Path("big.png"))
    assert big.profile == profile
    assert np.abs(big.pixels - imresize(pixels / 1, 4)).max() < 0.6
    assert np.abs(big.alpha - imresize(alpha / 1, 4).clip(0, 65535)).max() <= 1


def test_no_seams_without_a_halo(monkeypatch):
    ramp = np.add.outer(np.arange(150), np.arange(360)) / 2
    write_picture(Path("ramp.png"), Picture(np.dstack([(ramp * 257).astype(np.uint16)] * 3)))
    monkeypatch.setattr(inference, "LAYER_BYTES", {"cpu": 1})

    def steepest(name):
        upscale(Path("ramp.png"), Path(name), Pooling(), 2, device="cpu")
        levels = read_picture(Path(name)).levels
        return max(np.abs(np.diff(levels, axis=axis)).max() for axis in (0, 1))

    assert steepest("blended.png") < 1
    monkeypatch.setattr(inference, "BLEND_FADE", 0)
    assert steepest("hard.png") > 5


def test_an_input_is_never_overwritten(command):
    before = Path("in/a.png").read_bytes()
    Path("soft.png").symlink_to("in/a.png")
    Path("linked").symlink_to("in")
    Path("out").mkdir()
    Path("out/b.png").hardlink_to("in/a.png")
    for target in ("in/a.png", "in/../in/a.png", "soft.png", "out/b.png", "in", "linked"):
        assert "never overwritten" in command("in/a.png", target, "--overwrite", status=2)
    assert "never overwritten" in command("in", "out", "--overwrite", status=2)
    for target in ("in", "linked"):
        assert "the input folder" in command("in", target, "--overwrite", "--suffix", "tif", status=2)
    assert Path("in/a.png").read_bytes() == before


def test_a_folder_becomes_png_unless_asked(command):
    Image.fromarray(PICTURE[:9, :9]).save("in/c.v2.jpg")
    command("in", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "b.png", "c.v2.png"]
    command("in", "out", "--suffix", "tif")
    assert Image.open("out/c.v2.tif").format == "TIFF"
    Image.fromarray(PICTURE[:9, :9]).save("in/A.jpg")
    assert "the same file" in command("in", "other", status=2)


def test_existing_outputs(command):
    command("in", "out")
    Path("out/a.png").unlink()
    Image.new("RGB", (56, 48)).save("out/b.png")
    assert "--overwrite" in command("in", "out", status=2)
    assert "cannot resume" in command("in", "out", "--resume", "--scale", "2", status=2)
    assert not Path("out/a.png").exists()
    assert "1 of 2" in command("in", "out", "--resume")
    assert [read_picture(Path(f"out/{name}.png")).pixels.any() for name in "ab"] == [True, False]
    command("in", "out", "--overwrite")
    assert read_picture(Path("out/b.png")).pixels.any()


def test_everything_is_checked_before_any_work(command, monkeypatch):
    monkeypatch.delattr(upscaling, "enlarge")
    Image.new("RGBA", (8, 8)).save("in/z.png")
    assert "cannot hold transparency" in command("in", "out", "--suffix", "jpg", status=2)
    assert "must end in" in command("in/a.png", "out.gif", status=2)
    Image.new("RGB", (4100, 1)).save("in/z.png")
    assert "a side over" in command("in", "out", "--suffix", "webp", status=2)
    Path("in/z.png").write_bytes(Path("in/a.png").read_bytes()[:200])
    assert "z.png" in command("in", "out", status=2)
    monkeypatch.delattr(upscaling, "read_picture")
    Image.new("1", (6000, 5000)).save("in/z.png")
    assert "24000x20000, past the limit" in command("in", "out", status=2)
    assert not Path("out").exists()


def test_a_single_pixel():
    Image.new("RGB", (1, 1), (9, 99, 199)).save("dot.png")
    (written,) = upscale(Path("dot.png"), Path("in"), "bicubic")
    assert read_picture(written).pixels.tolist() == [[[9, 99, 199]] * 4] * 4
