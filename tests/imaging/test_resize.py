import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import torch

from bench.errors import InputError
from bench.imaging.io import read_picture
from bench.imaging.resize import imresize, modcrop, resize_matrix
from tests import peers


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def exact_matrix(length, scale, edges):
    """The definition, a tap at a time, in rational numbers."""
    matrix = np.full((math.ceil(length * scale), length), Fraction(0))
    stretch = max(1, 1 / scale)
    for output, row in enumerate(matrix):
        centre = (output + Fraction(1, 2)) / scale - Fraction(1, 2)
        for index in range(math.ceil(centre - 2 * stretch), math.floor(centre + 2 * stretch) + 1):
            x = abs(centre - index) / stretch
            while not 0 <= index < length:
                edge = 0 if index < 0 else length - 1
                index = edge if edges == "replicate" else 2 * edge - index + (-1 if index < 0 else 1)
            row[index] += (3 * x**3 - 5 * x**2 + 2) / 2 if x <= 1 else (-(x**3) + 5 * x**2 - 8 * x + 4) / 2
        row /= row.sum()
    return matrix


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("name", ["baby", "bird", "butterfly", "head", "woman"])
def test_equals_matlab_bit_for_bit(data_dir, reference_dir, name, scale):
    hr = modcrop(read_picture(data_dir / "Set5" / f"{name}_GT.bmp").pixels, scale)
    lr = read_picture(reference_dir / "set5_matlab_lr" / f"X{scale}" / f"{name}x{scale}.png").pixels
    np.testing.assert_array_equal(imresize(hr, 1 / scale), lr, strict=True)


@pytest.mark.parametrize("scale", [1 / 4, 1 / 3, 1 / 2, 0.7, 2, 3, 4])
def test_floats_equal_basicsr(scale):
    image = noise(48, 36, 3) / 255
    np.testing.assert_allclose(imresize(image, scale), peers.imresize(image, scale), rtol=0, atol=2e-5)


@pytest.mark.parametrize("edges", ["symmetric", "replicate"])
@pytest.mark.parametrize("scale", ["1/8", "1/5", "1/3", "7/10", "1", "11/10", "3"])
def test_matrix_and_image_follow_the_definition(scale, edges):
    scale = Fraction(scale)
    for length in (1, 2, 7, 50):
        exact = exact_matrix(length, scale, edges).astype(float)
        np.testing.assert_allclose(resize_matrix(length, float(scale), edges), exact, atol=1e-12)
        image = noise(length, length).astype(np.float32)
        resized = imresize(image, float(scale), edges=edges)
        np.testing.assert_allclose(resized, exact @ image @ exact.T, atol=1e-9, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("scale", ["1/4", "1/3", "1/2", "2", "3"])
def test_integers_are_rounded_half_up_after_each_pass(scale, dtype):
    scale, top = Fraction(scale), np.iinfo(dtype).max
    image = np.random.default_rng(2).choice([0, 32, 64, top], (12, 12)).astype(dtype)
    matrix, expected = exact_matrix(12, scale, "symmetric"), image.astype(object)
    for _ in range(2):
        expected = ((matrix @ expected + Fraction(1, 2)) // 1).clip(0, top).T
    np.testing.assert_array_equal(imresize(image, float(scale)), expected.astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_a_tensor_is_channels_first_and_keeps_its_type(dtype):
    image = noise(8, 12, 3)
    batch = torch.from_numpy(image).permute(2, 0, 1)[None].to(dtype).requires_grad_(dtype.is_floating_point)
    expected = torch.from_numpy(imresize(image * 1.0 if dtype.is_floating_point else image, 2))
    torch.testing.assert_close(imresize(batch, 2), expected.permute(2, 0, 1)[None].to(dtype))


def test_a_long_picture_needs_no_dense_matrix():
    tracemalloc.start()
    imresize(noise(2, 10_000), 1 / 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the dense matrix alone is 400 MB


@pytest.mark.parametrize("scale", [0, -1, math.nan, math.inf])
def test_bad_scales(scale):
    with pytest.raises(InputError, match="positive"):
        imresize(noise(4, 4), scale)


@pytest.mark.parametrize("shape", [(4,), (0, 4), (1, 3, 4, 4)])
def test_bad_shapes(shape):
    with pytest.raises(InputError, match="shape"):
        imresize(noise(*shape), 2)


def test_unknown_edges():
    with pytest.raises(InputError, match="wrap"):
        imresize(noise(4, 4), 2, edges="wrap")


def test_modcrop_cuts_the_bottom_and_the_right():
    image = noise(11, 8, 3)
    assert np.array_equal(modcrop(image, 4), image[:8])
    assert np.array_equal(modcrop(image, 3), image[:9, :6])
