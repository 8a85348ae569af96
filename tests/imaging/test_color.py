import numpy as np
import pytest
from skimage import color

from bench.errors import InputError
from bench.imaging.color import quantize, rgb_to_grey, rgb_to_y, rgb_to_ycbcr, ycbcr_to_rgb

RGB = np.random.default_rng(0).integers(0, 256, (230, 170, 3), dtype=np.uint8)


def test_quantize_rounds_half_up_and_clips():
    result = quantize(np.array([-7, -0.5, 0.49, 0.5, 1.5, 2.5, 254.5, 300, np.inf]))
    assert result.dtype == np.uint8
    assert result.tolist() == [0, 0, 0, 1, 2, 3, 255, 255, 255]


@pytest.mark.parametrize("dtype", [np.int16, np.float16, np.float32, np.float64])
def test_quantize_takes_any_type_and_layout(dtype):
    values = (
        np.random.default_rng(1).uniform(-20, 280, (150, 130, 3)).astype(dtype).transpose(2, 0, 1)[:, ::-1]
    )
    assert np.array_equal(quantize(values), np.clip(np.floor(values.astype(float) + 0.5), 0, 255))


def test_ycbcr_equals_scikit_image():
    np.testing.assert_allclose(rgb_to_ycbcr(RGB), color.rgb2ycbcr(RGB), rtol=0, atol=1e-10)
    assert np.array_equal(rgb_to_y(RGB), rgb_to_ycbcr(RGB)[..., 0])


def test_ycbcr_round_trip():
    np.testing.assert_allclose(ycbcr_to_rgb(rgb_to_ycbcr(RGB)), RGB, rtol=0, atol=1e-10)


def test_luma_ties_fall_as_in_matlab():
    r, g, b = np.ogrid[:256, :256, :256]
    ties = np.argwhere(
        ((299 * r + 587 * g).astype(np.int32) + (114 * b).astype(np.int32)) * 219 % 255000 == 127500
    )
    k = 1 / 255
    expected = [65.481 * k * r + 128.553 * k * g + 24.966 * k * b + 16 for r, g, b in ties.tolist()]
    assert {value % 1 < 0.5 for value in expected} == {True, False}
    assert rgb_to_y(ties[None].astype(np.uint8))[0].tolist() == expected


def test_grey_is_luma_on_the_full_range():
    np.testing.assert_allclose(rgb_to_grey(RGB), (rgb_to_y(RGB) - 16) * 255 / 219, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shape", [(4, 4), (3, 4, 4), (4, 4, 4)])
def test_only_three_channels_are_converted(shape):
    with pytest.raises(InputError, match="three colour channels"):
        rgb_to_y(np.zeros(shape))
