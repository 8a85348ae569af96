import math

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from bench.imaging.color import rgb_to_y
from bench.metrics import Undefined, psnr, ssim
from tests.peers import calculate_psnr, calculate_ssim


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("size", [(11, 11), (11, 300), (18, 19), (139, 267), (290, 40)])
def test_equal_scikit_image(noisy_pair, size, colour):
    x, y = noisy_pair(*size, colour)
    expected = structural_similarity(
        x, y, gaussian_weights=True, use_sample_covariance=False, channel_axis=2 if colour else None
    )
    assert ssim(x, y) == pytest.approx(expected, abs=1e-11)
    assert psnr(x, y) == pytest.approx(peak_signal_noise_ratio(x, y), abs=1e-11)


@pytest.mark.parametrize(("ours", "theirs"), [(psnr, calculate_psnr), (ssim, calculate_ssim)])
def test_equal_basicsr(noisy_pair, ours, theirs):
    x, y = noisy_pair(90, 120, colour=True)
    assert ours(x, y) == pytest.approx(theirs(x, y, 0), abs=1e-10)
    on_luma = theirs(x[..., ::-1], y[..., ::-1], 0, test_y_channel=True)
    assert ours(rgb_to_y(x), rgb_to_y(y)) == pytest.approx(on_luma, abs=1e-5)


def test_identical_images(noisy_pair):
    x, _ = noisy_pair(40, 50)
    assert psnr(x, x) == math.inf
    assert ssim(x, x) == 1


@pytest.mark.parametrize("metric", [psnr, ssim])
def test_order_and_flips_do_not_matter(noisy_pair, metric):
    x, y = noisy_pair(40, 50)
    assert metric(y.T[::-1], x.T[::-1]) == pytest.approx(metric(x, y), abs=1e-12)


def test_black_against_white():
    black, white = np.zeros((12, 12), np.uint8), np.full((12, 12), 255, np.uint8)
    assert psnr(black, white) == 0
    assert ssim(black, white) == pytest.approx(0.01**2 / (1 + 0.01**2))


def test_ssim_needs_one_whole_window(noisy_pair):
    with pytest.raises(Undefined, match="11x11 pixels and got 50x10"):
        ssim(*noisy_pair(10, 50))
