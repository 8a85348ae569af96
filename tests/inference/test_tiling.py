import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from bench.inference.tiling import paste, plan


def stitched(image, tiles, work, scale):
    canvas = np.zeros((image.shape[0] * scale, image.shape[1] * scale))
    for tile in tiles:
        paste(canvas, work(image[tile[0].read, tile[1].read]), tile, scale)
    return canvas


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(1, 90), st.integers(1, 90), st.integers(1, 3000), st.integers(0, 5), st.sampled_from([1, 4])
)
def test_any_plan_gives_the_whole_result_within_its_budget(height, width, pixels, halo, align):
    def work(x):
        return uniform_filter(x, 2 * halo + 1, mode="constant").repeat(2, 0).repeat(2, 1)

    image = np.random.default_rng(0).random((height, width))
    tiles = plan(height, width, pixels, halo, align)
    np.testing.assert_allclose(stitched(image, tiles, work, 2), work(image), atol=1e-12)
    for rows, columns in tiles:
        assert rows.read.start % align == columns.read.start % align == 0
        assert image[rows.read, columns.read].size <= max(pixels, (4 * halo + 2 * align + 6) ** 2)


def test_fading_spreads_a_difference_between_tiles():
    image = np.add.outer(np.arange(150.0), np.arange(170.0))

    def largest_step(fade):
        result = stitched(image, plan(150, 170, 3000, 2, fade=fade), lambda x: x * 0 + x.mean(), 1)
        return max(np.abs(np.diff(result, axis=axis)).max() for axis in (0, 1))

    assert largest_step(16) < largest_step(0) / 8
