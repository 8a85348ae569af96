import itertools

import pytest
import torch

from egan.pyramid import down, planes, up

sizes = pytest.mark.parametrize("size", [(1, 1), (2, 5), (9, 12), (13, 7)])


def image(*size):
    return torch.rand(1, 3, *size, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@sizes
def test_down_is_the_double_sum_of_eq_1(size):
    x, taps = image(*size), [1, 4, 6, 4, 1]
    expected = torch.zeros(1, 3, (size[0] + 1) // 2, (size[1] + 1) // 2, dtype=torch.float64)
    for i, j, m, n in itertools.product(*map(range, expected.shape[2:]), range(5), range(5)):
        row, column = min(max(2 * i + m - 2, 0), size[0] - 1), min(max(2 * j + n - 2, 0), size[1] - 1)
        expected[..., i, j] += taps[m] * taps[n] / 256 * x[..., row, column]
    torch.testing.assert_close(down(x), expected)


def test_up_filters_the_image_with_zeros_inserted():
    x, taps = image(7, 8), torch.tensor([-1, 0, 9, 16, 9, 0, -1], dtype=torch.float64) / 16
    stuffed = torch.zeros(3, 1, 14, 16, dtype=torch.float64)
    stuffed[:, 0, ::2, ::2] = x[0]
    expected = torch.conv2d(stuffed, torch.outer(taps, taps)[None, None])
    torch.testing.assert_close(up(x, stuffed)[0, :, 3:-3, 3:-3], expected[:, 0])


def test_a_ramp_survives_down_and_up_away_from_the_border():
    ramp = (torch.arange(24.0)[:, None] * 2 + torch.arange(21.0))[None, None]
    torch.testing.assert_close(up(down(ramp), ramp)[..., 6:-6, 6:-6], ramp[..., 6:-6, 6:-6])


def test_a_constant_is_all_in_the_top_band():
    bands = planes(torch.full((1, 3, 9, 6), 0.3), 3)
    torch.testing.assert_close(
        bands, torch.tensor([0.0] * 6 + [0.3] * 3)[None, :, None, None].expand(1, 9, 9, 6)
    )


@sizes
def test_the_planes_are_the_bands_of_eq_2_and_sum_to_the_image(size):
    one = image(*size)
    two, three = down(one), down(down(one))
    expected = [one - up(two, one), up(two - up(three, two), one), up(up(three, two), one)]
    torch.testing.assert_close(planes(one, 3), torch.cat(expected, 1))
    for levels in (1, 2, 3):
        torch.testing.assert_close(sum(planes(one, levels).split(3, 1)), one, rtol=0, atol=1e-12)


def test_the_smaller_inputs_are_linear_in_the_lr_image_and_so_add_nothing():
    a, b = image(9, 8), image(9, 8).flip(3)
    torch.testing.assert_close(planes(2 * a - 3 * b, 3), 2 * planes(a, 3) - 3 * planes(b, 3))
