import csv

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio

from baselines import bicubic, drrn, srcnn, vdsr
from bench.errors import InputError
from bench.imaging.resize import imresize
from bench.layers import fold

METHODS = {"bicubic": bicubic.METHOD, "srcnn": srcnn.RELEASED, "vdsr": vdsr.RELEASED, "drrn": drrn.RELEASED}


def load(method, scale, data_dir):
    network = method.build(scale, **method.options)
    if method.weights:
        network.load_state_dict(method.weights.read(data_dir / method.weights.file.format(scale=scale)))
    return fold(network).to(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("bicubic", 4),
        ("srcnn", 2),
        ("srcnn", 4),
        ("vdsr", 4),
        pytest.param("drrn", 4, marks=pytest.mark.exhaustive),
    ],
)
def test_released_weights_give_the_reference_score(name, scale, data_dir, reference_dir):
    with (reference_dir / "expected_scores.csv").open() as file:
        scores = {(row["method"], row["scale"], row["image"]): row["psnr"] for row in csv.DictReader(file)}
    (path,) = (data_dir / "Set5").glob("butterfly_GT.*")
    luma = rgb2ycbcr(np.array(Image.open(path)))[..., 0].round()
    enlarged = torch.tensor(imresize(imresize(luma / 255, 1 / scale), scale), dtype=torch.float32)
    output = load(METHODS[name], scale, data_dir)(enlarged[None, None])[0, 0].numpy()
    inner = np.s_[scale:-scale, scale:-scale]
    score = peak_signal_noise_ratio(luma[inner], (255 * output[inner].clip(0, 1)).round(), data_range=255)
    assert score == pytest.approx(float(scores[name, str(scale), "butterfly_GT"]), abs=0.003)


def test_released_drrn_rectifies_its_first_features(data_dir):
    network, image = load(drrn.RELEASED, 4, data_dir), torch.rand(1, 1, 8, 8)
    kernels = list(drrn.read(data_dir / drrn.RELEASED.weights.file).values())

    def layer(index, features):
        return torch.nn.functional.conv2d(features.relu(), kernels[index], padding=1)

    state = start = layer(0, image).relu()
    for _ in range(25):
        state = layer(2, layer(1, state)) + start
    torch.testing.assert_close(network(image), layer(3, state) + image, atol=1e-4, rtol=0)


@pytest.mark.parametrize("part", [slice(0), slice(1, None), slice(5000), slice(-3)])
def test_a_damaged_array_list_is_bad_input(part, data_dir, tmp_path):
    path = tmp_path / "damaged.params"
    path.write_bytes((data_dir / drrn.RELEASED.weights.file).read_bytes()[part])
    with pytest.raises(InputError, match=r"damaged\.params"):
        drrn.read(path)
