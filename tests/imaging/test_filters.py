import numpy as np
import pytest
from scipy.signal import correlate2d

from bench.imaging.filters import SeparableFilter, SymmetricFilter, mirrored


@pytest.mark.parametrize("seed", range(20))
def test_filters_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    size, step = 2 * rng.integers(1, 5) + 1, rng.integers(1, 4)
    plane = rng.normal(size=rng.integers(size, 70, 2) + 2)[1:-1, 1:-1]
    taps, kernel = rng.normal(size=size), rng.normal(size=(size, size))
    even, odd = kernel + kernel[:, ::-1], kernel - kernel[:, ::-1]
    for ours, theirs in [
        (SeparableFilter(taps, step), np.outer(taps, taps)),
        (SymmetricFilter(even, step), even),
        (SymmetricFilter(odd, step), odd),
    ]:
        np.testing.assert_allclose(
            ours(plane), correlate2d(plane, theirs, "valid")[::step, ::step], atol=1e-12
        )


def test_a_lopsided_kernel_is_refused():
    with pytest.raises(ValueError, match="not symmetric"):
        SymmetricFilter(np.arange(9.0).reshape(3, 3))


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (30, 9)])
def test_mirrored_equals_numpy(shape):
    plane = np.random.default_rng(0).integers(0, 256, shape)
    start = shape[0] // 2
    assert np.array_equal(mirrored(plane, slice(start, shape[0]), 7), np.pad(plane, 7, "reflect")[start:])
