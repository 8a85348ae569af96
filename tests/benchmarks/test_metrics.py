"""Metrics and resizing beside their peers, all in float64 but for piq's SSIM and BasicSR's `imresize`."""

import cv2
import numpy as np
import pytest
import torch
from skimage import data
from skimage.metrics import structural_similarity
from threadpoolctl import threadpool_limits

from bench.imaging.color import quantize, rgb_to_y
from bench.imaging.resize import imresize
from bench.metrics import Scorer, ssim
from tests import peers

OURS, UNIT = "sisr-bench", "one BasicSR SSIM"


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    before = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    cv2.setNumThreads(before[0])
    torch.set_num_threads(before[1])


@pytest.fixture(scope="module", params=["481x321", "1024x768", "733x557"])
def size(request):
    return request.param


@pytest.fixture(scope="module")
def photo(size):
    width, height = map(int, size.split("x"))
    return data.retina()[300 : 300 + height, 200 : 200 + width].copy()


@pytest.fixture(scope="module")
def pair(photo):
    """Luma, and its bicubic x4 reconstruction."""
    x = quantize(rgb_to_y(photo)).astype(np.float64)
    y = quantize(imresize(imresize(x, 1 / 4), 4))
    return x, y[: x.shape[0], : x.shape[1]].astype(np.float64)


@pytest.fixture
def measure(benchmark, size, contender):
    def run(job, function):
        benchmark.group = f"{job} {size}"
        benchmark.extra_info["contender"] = contender
        return benchmark.pedantic(function, rounds=9, warmup_rounds=2)

    return run


def basicsr_ssim(x, y):
    return peers.calculate_ssim(x, y, crop_border=0)


def skimage_ssim(x, y):
    return structural_similarity(x, y, data_range=255, gaussian_weights=True, use_sample_covariance=False)


def piq_ssim(x, y):
    import piq

    x, y = (torch.from_numpy(image).float()[None, None] for image in (x, y))
    return piq.ssim(x, y, data_range=255, downsample=False).item()


SSIMS = {OURS: ssim, "BasicSR": basicsr_ssim, "scikit-image": skimage_ssim, "piq": piq_ssim}


@pytest.mark.parametrize("contender", SSIMS)
def test_ssim(measure, pair, contender):
    assert measure("SSIM", lambda: SSIMS[contender](*pair)) == pytest.approx(skimage_ssim(*pair), abs=1e-4)


@pytest.mark.parametrize("contender", [OURS, UNIT])
@pytest.mark.parametrize("case", ["new reference", "further method"])
def test_three_metrics(measure, pair, case, contender):
    x, y = pair
    kept = Scorer(x)  # its model of the reference is fitted during the warm-up

    def ours():
        return (kept if case == "further method" else Scorer(x)).score(y).values["ssim"]

    value = measure(f"PSNR + SSIM + IFC, {case}", ours if contender == OURS else lambda: basicsr_ssim(x, y))
    assert value == pytest.approx(skimage_ssim(x, y), abs=1e-6)


@pytest.mark.parametrize("contender", [OURS, "BasicSR"])
def test_imresize(measure, photo, contender):
    image, resize = photo / 255, imresize if contender == OURS else peers.imresize
    result = measure("imresize x1/4", lambda: resize(image, 1 / 4))
    np.testing.assert_allclose(result, peers.imresize(image, 1 / 4), rtol=0, atol=1e-5)
