import json
from importlib import import_module
from importlib.resources import files

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import correlate

from bench.errors import InputError
from bench.imaging.io import read_picture
from bench.metrics import Undefined, ifc

TAPS = json.loads(files("bench.metrics").joinpath("sp5_filters.json").read_bytes())["filters"]


def plain_ifc(reference, distorted):
    """The definition on whole subbands, a block at a time."""

    def filtered(images, name):
        return [correlate(image * 1.0, TAPS[name], mode="mirror") for image in images]

    total, low = 0, filtered([reference, distorted], "lo0")
    for side, margin in [(17, 3), (9, 2), (5, 1), (3, 1)]:
        rows, columns = np.array(low[0].shape) // 3
        for band in ("band0", "band3"):
            x, y = (subband[: 3 * rows, : 3 * columns] for subband in filtered(low, band))
            covariance = np.cov(sliding_window_view(x, (3, 3)).reshape(-1, 9).T, bias=True)
            eigenvalues, inverse = np.linalg.eigvalsh(covariance), np.linalg.inv(covariance)
            for p in range(3 * margin + 1, 3 * (rows - margin), 3):
                for q in range(3 * margin + 1, 3 * (columns - margin), 3):
                    u = x[p - 1 : p + 2, q - 1 : q + 2].ravel()
                    window = np.s_[p - side // 2 : p + side // 2 + 1, q - side // 2 : q + side // 2 + 1]
                    a, b = (values - values.mean() for values in (x[window].ravel(), y[window].ravel()))
                    gain = max(0, a @ b / (a @ a))
                    noise = (b @ b - gain * (a @ b)) / side**2 + 1e-10
                    total += np.log2(1 + gain**2 * (u @ inverse @ u / 9) * eigenvalues / noise).sum()
        low = [image[::2, ::2] for image in filtered(low, "lo")]
    return total / reference.size


# The smallest image, then heights that leave a last strip of 1, 3 and 13 rows.
@pytest.mark.parametrize("size", [(72, 72), (193, 73), (195, 74), (397, 72)])
def test_equals_the_plain_definition(noisy_pair, size):
    x, y = noisy_pair(*size)
    assert ifc(x, y) == pytest.approx(plain_ifc(x, y), abs=1e-8)


@pytest.mark.parametrize("rows", [6, 18, 600])
def test_strips_and_keeping_change_nothing(noisy_pair, monkeypatch, rows):
    x, y = noisy_pair(203, 85)
    expected = ifc(x, y)
    monkeypatch.setattr("bench.metrics.pyramid._STRIP_ROWS", rows)
    monkeypatch.setattr(import_module("bench.metrics.ifc"), "_KEPT_PIXELS", 0)
    assert ifc(x, y) == pytest.approx(expected, abs=1e-9)


def test_identical_images_score_as_in_matlab(request):
    x = read_picture(request.path.parents[1] / "fixtures" / "metric_pairs" / "01_blur_ref.png").pixels
    assert ifc(x, x) == pytest.approx(60.8476, abs=1e-3)


def test_gain_and_offset_lose_nothing(noisy_pair):
    x, y = noisy_pair(80, 90)
    assert ifc(x, 0.5 * y + 20) == pytest.approx(ifc(x, y), abs=1e-6)


def test_a_flat_or_inverted_copy_keeps_nothing(noisy_pair):
    x, _ = noisy_pair(80, 90)
    assert ifc(x, np.full_like(x, 200)) == 0
    assert ifc(x, 255 - x) == 0


@pytest.mark.parametrize(
    "draw",
    [
        lambda i, j: 0 * i,
        lambda i, j: 0 * i + 255,
        lambda i, j: 0.3 * i + 0.2 * j,
        lambda i, j: i * i % 251,
        lambda i, j: j * j % 251,
    ],
)
def test_a_singular_reference_is_undefined(noisy_pair, draw):
    with pytest.raises(Undefined, match="singular"):
        ifc(np.fromfunction(draw, (210, 300)), noisy_pair(210, 300)[1])


def test_one_odd_pixel_is_enough_for_a_score(noisy_pair):
    x = np.full((100, 100), 128)
    x[50, 50] += 1
    assert ifc(x, x) > 0


def test_a_side_of_71_is_undefined(noisy_pair):
    with pytest.raises(Undefined, match="72x72"):
        ifc(*noisy_pair(200, 71))


def test_colour_is_refused(noisy_pair):
    with pytest.raises(InputError, match=r"expected H×W$"):
        ifc(*noisy_pair(80, 80, colour=True))
