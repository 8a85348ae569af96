"""Information fidelity criterion: Sheikh, Bovik and de Veciana, IEEE Trans. Image Processing 14(12), 2005.

This is the vector variant that the authors released and that super-resolution tables use. Unlike the
paper, it has no factor 1/2 and is divided by the number of pixels.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.imaging.filters import SeparableFilter
from bench.metrics.inputs import Undefined, checked_pair, require_side
from bench.metrics.pyramid import Strip, subbands

_MIN_SIDE = 72
_WINDOWS = tuple(
    SeparableFilter(np.ones(side), step=3) for side in (17, 9, 5, 3)
)  # a level's sums, per block
_MARGINS = 3, 2, 1, 1  # blocks that are not scored at each edge of a level
_HALOS = tuple(max(2, window.size // 2 - 1) for window in _WINDOWS)  # for a 3×3 patch and for a window
_TOLERANCE, _NOISE_FLOOR = 1e-15, 1e-10
_KEPT_PIXELS = (
    8_000_000  # a larger reference is filtered again for each use: keeping it costs 32 bytes a pixel
)


def ifc(reference: Any, distorted: Any) -> float:
    """Bits a pixel that `distorted` keeps of `reference`; their order matters.

    Takes H×W arrays or tensors on 0..255. Raises `Undefined` if a side is under 72 pixels, or if the
    reference is flat or varies along one axis only.
    """
    x, y = checked_pair(reference, distorted, colour=False)
    return SourceModel(x).information(y)


class _Blocks(NamedTuple):
    """The reference's side of the scored 3×3 blocks in one strip."""

    x: np.ndarray  # the coefficients under their windows
    sums: np.ndarray
    energy: np.ndarray  # each window's sum of squares about its mean
    multiplier: np.ndarray  # s² of the Gaussian scale mixture
    eigenvalues: np.ndarray


class SourceModel:
    """All of IFC that depends on the reference alone: a Gaussian scale mixture for each subband."""

    def __init__(self, reference: np.ndarray) -> None:
        require_side(reference, _MIN_SIDE, "IFC")
        self._reference = reference
        strips = list(subbands(reference, _HALOS)) if reference.size <= _KEPT_PIXELS else []
        covariances = _covariances(strips or subbands(reference, _HALOS))
        self._eigenvalues, vectors = np.linalg.eigh(covariances)
        # Below this an eigenvalue is rounding noise, of the covariance or of a flat picture's subbands.
        if (self._eigenvalues[..., 0] <= 1e-13 * self._eigenvalues[..., -1] + 1e-20).any():
            raise Undefined(
                "IFC's covariance is singular: the reference is flat or varies along one axis only"
            )
        self._whitening = (vectors / np.sqrt(9 * self._eigenvalues[..., None, :])).swapaxes(-1, -2)
        self._kept = list(self._blocks(strips))

    def information(self, distorted: np.ndarray) -> float:
        """The IFC of an image of the reference's shape."""
        sources = self._kept or self._blocks(subbands(self._reference, _HALOS))
        pairs = zip(sources, _scored(subbands(distorted, _HALOS)), strict=True)
        return (
            sum(_information(blocks, y, _WINDOWS[strip.level]) for blocks, (strip, y) in pairs)
            / distorted.size
        )

    def _blocks(self, strips: Iterable[Strip]) -> Iterator[_Blocks]:
        for strip, x in _scored(strips):
            window, band = _WINDOWS[strip.level], (strip.level, strip.orientation)
            sums = window(x)
            energy = window(x * x) - sums * (sums / window.size**2)
            rows, columns = sums.shape
            inset = window.size // 2 - 1
            centres = x[inset : inset + 3 * rows, inset : inset + 3 * columns]
            vectors = centres.reshape(rows, 3, columns, 3).transpose(1, 3, 0, 2).reshape(9, -1)
            white = self._whitening[band] @ vectors
            multiplier = np.einsum("kn,kn->n", white, white).reshape(rows, columns)
            yield _Blocks(x, sums, energy, multiplier, self._eigenvalues[band])


def _covariances(strips: Iterable[Strip]) -> np.ndarray:
    """The 9×9 covariance of all the overlapping 3×3 patches of each subband."""
    moments = np.zeros((len(_WINDOWS), 2, 10, 10))
    for strip in strips:
        x = strip.take(strip.rows.start, min(strip.rows.stop + 2, strip.height))
        if len(x) >= 3:
            moments[strip.level, strip.orientation] += _patch_moments(x)
    moments = moments / moments[..., 9:, 9:]
    return moments[..., :9, :9] - moments[..., :9, 9:] * moments[..., 9:, :9]


def _patch_moments(x: np.ndarray) -> np.ndarray:
    """The sum of u u' over the 3×3 patches u of x, each with a tenth value of 1 for the sums and the count.

    Over a zero-padded x it is the autocorrelation, which has only 13 distinct lags. The patches that
    touch the padding are then taken out.
    """
    height, width = x.shape
    padded = np.zeros((height + 4, width + 4))
    padded[2:-2, 2:-2] = x
    flat = padded.ravel()
    offsets = (np.arange(3)[:, None] * (width + 4) + np.arange(3)).ravel()
    lags = np.abs(offsets[:, None] - offsets).tolist()
    correlation = {lag: flat[lag:] @ flat[: len(flat) - lag] for lag in set().union(*lags)}
    moments = np.full((10, 10), flat.sum())
    moments[:9, :9] = [[correlation[lag] for lag in row] for row in lags]
    moments[9, 9] = (height + 2) * (width + 2)

    patches = sliding_window_view(padded, (3, 3))
    sides = patches[:2], patches[-2:], patches[2:-2, :2], patches[2:-2, -2:]
    frame = np.ones((4 * (height + width), 10))
    np.concatenate([side.reshape(-1, 9) for side in sides], out=frame[:, :9])
    return moments - frame.T @ frame


def _scored(strips: Iterable[Strip]) -> Iterator[tuple[Strip, np.ndarray]]:
    """Each strip that has scored blocks, with a contiguous copy of the coefficients under their windows."""
    for strip in strips:
        edge, reach = 3 * _MARGINS[strip.level], _WINDOWS[strip.level].size // 2 - 1
        start, stop = max(strip.rows.start, edge), min(strip.rows.stop, strip.height - edge)
        if start < stop:
            yield strip, strip.take(start - reach, stop + reach)[:, edge - reach : reach - edge].copy()


def _information(source: _Blocks, y: np.ndarray, window: SeparableFilter) -> float:
    """Fit y = g x + noise around each block, and add up the bits that pass through those channels."""
    count = window.size**2
    sums = window(y)
    means = sums / count
    cross = window(source.x * y) - source.sums * means
    energy = window(y * y) - sums * means
    gain = cross / (np.maximum(source.energy, 0) + _TOLERANCE)
    gain *= (source.energy >= _TOLERANCE) & (energy >= _TOLERANCE) & (gain > 0)
    noise = np.maximum((energy - gain * cross) / count, _TOLERANCE)
    ratio = gain * gain * source.multiplier / (noise + _NOISE_FLOOR)
    product = np.ones_like(ratio)  # one logarithm a block serves all nine eigenvalues
    for eigenvalue in source.eigenvalues:
        product *= 1 + eigenvalue * ratio
    return float(np.log2(product).sum())
