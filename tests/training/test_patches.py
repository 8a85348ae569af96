import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from bench import InputError, Method, imresize
from bench.data.datasets import TEST_SETS, open_dataset
from bench.imaging.color import quantize, rgb_to_y
from bench.imaging.degrade import degrade
from bench.imaging.io import read_picture
from bench.recipe import fast_stage
from bench.training import guard, patches
from bench.training.pictures import Pictures

STAGE = replace(fast_stage(1), batch=24, patch=8)


def sampler(tmp_path, pixels, scale, **descriptor):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    pictures = Pictures([tmp_path / "a.png"], io.BytesIO())
    method = Method("m", nn.Identity, **descriptor)
    return patches.Sampler(method, scale, pictures, pictures, torch.device("cpu"))


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def as_image(tensor):
    return tensor.permute(1, 2, 0).squeeze().numpy() * 255


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("descriptor", [{}, {"color": "y", "input": "bicubic"}], ids=["rgb", "enlarged luma"])
def test_a_patch_is_cut_from_the_whole_picture_shrunk(tmp_path, scale, descriptor):
    pixels = noise(80, 90, 3)
    batch = sampler(tmp_path, pixels, scale, **descriptor).batch(replace(STAGE, augment=False), [0])
    whole, kinds = quantize(rgb_to_y(pixels)) if descriptor else pixels, set()
    for lr, hr in zip(map(as_image, batch.lr), map(as_image, batch.hr), strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(whole, hr[:2, :2].shape)
        ((top, left, *_),) = np.argwhere((windows == hr[:2, :2].round()).reshape(79, 89, -1).all(axis=2))
        small = imresize(whole[top % scale :, left % scale :].astype(float), 1 / scale)
        errors = []
        for source in (small, small.round().clip(0, 255)):
            source, step = (imresize(source, scale), scale) if descriptor else (source, 1)
            cut = source[top // scale * step :, left // scale * step :][: len(lr), : len(lr)]
            errors.append(np.median(np.abs(cut - lr)) + np.abs(cut - lr).max() / 1e3)
        assert min(errors) < 5e-3
        kinds.add(np.argmin(errors))
    assert kinds == {0, 1}


def test_a_blurred_patch_is_cut_from_the_whole_picture_degraded(tmp_path):
    pixels = noise(44, 44, 3)  # Just one patch with its margins.
    blurring = replace(sampler(tmp_path, pixels, 2), blur=1.3)
    batch = blurring.batch(replace(STAGE, augment=False), [0])
    assert np.abs(as_image(batch.lr[0]) - degrade(pixels, 2, 1.3)[7:-7, 7:-7]).max() <= 0.501
    np.testing.assert_allclose(as_image(batch.hr[0]), pixels[14:-14, 14:-14], atol=1e-3)


@pytest.mark.parametrize(("color", "sigma"), [("rgb", 10), ("y", np.hypot.reduce([2.568, 5.041, 0.979]))])
def test_noise_has_its_size_in_the_methods_colour_space(tmp_path, color, sigma):
    noisy = replace(sampler(tmp_path, np.full((60, 60, 3), 128, np.uint8), 2, color=color), noise=10)
    batch = noisy.batch(replace(STAGE, batch=100), [0])
    assert 255 * batch.lr.std() == pytest.approx(sigma, rel=0.03)
    assert (255 * batch.hr.std(), 255 * (batch.lr.mean() - batch.hr.mean())) == pytest.approx((0, 0), abs=0.3)


def test_augmentation_keeps_lr_and_hr_aligned_and_covers_turns_and_zooms(tmp_path):
    ramp = np.add.outer(np.arange(85), 2 * np.arange(85)).astype(np.uint8)
    batch = sampler(tmp_path, ramp, 2).batch(replace(STAGE, batch=400), [0])
    torch.testing.assert_close(nn.functional.avg_pool2d(batch.hr, 2), batch.lr, rtol=0, atol=1.2 / 255)
    slopes = torch.stack([batch.hr.diff(dim=axis).mean((1, 2, 3)) * 255 for axis in (2, 3)], 1)
    assert len({(a > 0, b > 0, abs(a) > abs(b)) for a, b in slopes.tolist()}) == 8
    zooms = 3 / slopes.abs().sum(1)
    assert {round(zoom, 1) for zoom in zooms.tolist()} == set(patches.ZOOMS)


def test_a_picture_smaller_than_the_patch_is_mirrored(tmp_path):
    batch = sampler(tmp_path, noise(3, 5, 3) // 2 + 100, 4).batch(replace(STAGE, unpaired=2), [0])
    assert (batch.hr.shape, batch.unpaired.shape) == ((24, 3, 32, 32), (2, 3, 8, 8))
    assert batch.hr.min() > 50 / 255


def test_a_resized_turned_jpeg_of_a_test_picture_is_refused(data_dir, tmp_path):
    woman = Image.open(data_dir / "Set5/woman_GT.bmp").resize((321, 481)).transpose(Image.Transpose.ROTATE_90)
    woman.convert("L").save(tmp_path / "302003.jpg", quality=60)
    with pytest.raises(InputError, match=r"302003\.jpg: is a copy of the test picture Set5/woman_GT"):
        Pictures([tmp_path / "302003.jpg"], io.BytesIO())


def test_the_fingerprints_are_those_of_the_test_sets(data_dir):
    files = {
        f"{name}/{image}": path for name in TEST_SETS for image, path in open_dataset(name).files.items()
    }
    shipped = json.loads(guard.FINGERPRINTS.read_text())
    assert list(files) == list(shipped)
    for name in list(files)[::9]:
        pixels = read_picture(files[name]).pixels
        assert (int(guard.fingerprint(pixels), 16) ^ int(shipped[name], 16)).bit_count() <= 2
        found, distance = guard.nearest_test_picture(pixels)
        assert (found, distance <= 2) == (name, True)
