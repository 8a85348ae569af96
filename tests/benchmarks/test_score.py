"""`sisr score` against the same job written with BasicSR's functions, each as a whole process."""

import io
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from bench.data.datasets import open_dataset
from bench.imaging.io import read_picture
from bench.imaging.resize import imresize, modcrop

SCALE = 4
BASICSR = f"""
import sys
from pathlib import Path

import cv2

from tests.peers import calculate_psnr, calculate_ssim

print("image,psnr,ssim")
for path in sorted(Path(sys.argv[2]).glob("*.jpg")):
    sr = cv2.imread(f"{{sys.argv[1]}}/{{path.stem}}x{SCALE}.png")
    hr = cv2.imread(str(path))[: sr.shape[0], : sr.shape[1]]
    scores = [metric(sr, hr, {SCALE}, test_y_channel=True) for metric in (calculate_psnr, calculate_ssim)]
    print(path.stem, *scores, sep=",")
"""


def command(contender, sr, hr):
    if contender == "BasicSR":
        return [sys.executable, "-c", BASICSR, sr, hr]
    options = f"--scale {SCALE} --protocol basicsr --metric psnr --metric ssim --format csv"
    return [sys.executable, "-m", "bench", "score", sr, hr, *options.split()]


def write_outputs(files, folder):
    for name, path in files.items():
        sr = imresize(imresize(modcrop(read_picture(path).pixels, SCALE), 1 / SCALE), SCALE)
        Image.fromarray(sr).save(folder / f"{name}x{SCALE}.png", compress_level=1)


@pytest.fixture(scope="module")
def folders(data_dir, tmp_path_factory):
    files, outputs = open_dataset("Urban100").files, tmp_path_factory.mktemp("bicubic")
    write_outputs(files, outputs)
    return outputs, next(iter(files.values())).parent


@pytest.fixture(scope="module")
def first_scores():
    return {}


@pytest.mark.parametrize("contender", ["sisr-bench", "BasicSR"])
def test_score(benchmark, folders, first_scores, contender):
    if contender == "BasicSR" and not find_spec("basicsr"):
        pytest.skip("BasicSR is not installed: pip install --no-deps basicsr-fixed")
    benchmark.group = "Score Urban100 x4, whole process"
    benchmark.extra_info["contender"] = contender
    options = {"cwd": Path(__file__).parents[2], "capture_output": True, "text": True, "check": True}
    done = benchmark.pedantic(subprocess.run, (command(contender, *folders),), options, rounds=1)
    scores = pd.read_csv(io.StringIO(done.stdout))
    assert len(scores) == len(list(folders[0].iterdir()))
    for metric in ("psnr", "ssim"):
        assert list(scores[metric]) == pytest.approx(
            first_scores.setdefault(metric, list(scores[metric])), 1e-5
        )
