import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

from bench.errors import InputError
from bench.imaging.degrade import degrade
from bench.imaging.io import read_picture
from bench.imaging.resize import imresize


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_plain_downsampling_is_the_reference_bicubic(data_dir, reference_dir, scale):
    """Claim D4 (Eq. 3)."""
    hr = read_picture(data_dir / "Set5" / "woman_GT.bmp").pixels
    lr = read_picture(reference_dir / "set5_matlab_lr" / f"X{scale}" / f"womanx{scale}.png").pixels
    assert np.array_equal(degrade(hr, scale), lr)


def test_without_blur_and_noise_eq_4_is_eq_3():
    """Claim D5."""
    hr = data.chelsea()[:101, :122]
    assert np.array_equal(degrade(hr, 4, 0, 0, np.random.default_rng(0)), imresize(hr[:100, :120], 1 / 4))


@pytest.mark.parametrize("sigma", [2, 10])
def test_the_noise_has_the_stated_sigma(sigma):
    """Claim D5. Rounding adds a variance of 1/12."""
    error = degrade(np.full((400, 400, 3), 128, np.uint8), 2, 0.8, sigma, np.random.default_rng(0)) - 128.0
    assert error.std() == pytest.approx(np.sqrt(sigma**2 + 1 / 12), rel=0.01)
    assert abs(error.mean()) < 0.01 * sigma


@pytest.mark.parametrize("part", [np.s_[:140, :60], np.s_[:8, :4, 1]])
def test_the_blur_equals_scipy(part):
    hr = data.chelsea()[part]
    blurred = gaussian_filter(hr * 1.0, 1.6, mode="mirror", radius=10, axes=(0, 1))
    assert np.array_equal(degrade(hr, 4, blur=1.6), np.round(imresize(blurred, 1 / 4)))


def test_noise_is_seeded_and_clipped():
    white = np.full((40, 40), 255, np.uint8)
    a, b, c = (degrade(white, 2, noise=10, rng=np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)
    assert a.min() > 200


@pytest.mark.parametrize("options", [{"scale": 0}, {"scale": 9}, {"blur": -1}, {"noise": np.nan}])
def test_bad_settings(options):
    with pytest.raises(InputError):
        degrade(np.zeros((8, 8), np.uint8), **{"scale": 2} | options)
