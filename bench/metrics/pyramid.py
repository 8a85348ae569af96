"""The eight subbands of Simoncelli's spatial steerable pyramid that IFC uses, a strip at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.imaging.arrays import spans
from bench.imaging.filters import SymmetricFilter, mirrored

_TAPS = json.loads(Path(__file__).with_name("sp5_filters.json").read_bytes())["filters"]
_FIRST = SymmetricFilter(np.array(_TAPS["lo0"]))
_HALVE = SymmetricFilter(np.array(_TAPS["lo"]), step=2)
_BANDS = SymmetricFilter(np.array(_TAPS["band0"])), SymmetricFilter(np.array(_TAPS["band3"]))
_STRIP_ROWS = 192  # a multiple of 6, so that neither the halving nor a 3×3 block straddles two strips


class Strip(NamedTuple):
    """Rows of one subband, whose sides are trimmed to multiples of 3, with a halo above and below."""

    level: int
    orientation: int
    height: int  # of the whole subband
    rows: slice  # the subband's rows that belong to this strip
    top: int  # the subband's row at values[0]; negative where the halo is outside it
    values: np.ndarray

    def take(self, start: int, stop: int) -> np.ndarray:
        """Rows by their place in the subband."""
        return self.values[start - self.top : stop - self.top]


def subbands(image: np.ndarray, halos: tuple[int, ...]) -> Iterator[Strip]:
    """Orientations 0 and 3 of each level, finest first. Only the coarser levels are ever held whole."""
    for level, halo in enumerate(halos):
        height, width = image.shape
        coarser = np.empty(((height + 1) // 2, (width + 1) // 2))
        margin = halo + _BANDS[0].size // 2
        for rows in spans(height, _STRIP_ROWS):
            # The first kernel is symmetric, so mirroring before it equals mirroring after it.
            low = (
                mirrored(image, rows, margin)
                if level
                else _FIRST(mirrored(image, rows, margin + _FIRST.size // 2))
            )
            if level + 1 < len(halos):
                spare = margin - _HALVE.size // 2
                coarser[rows.start // 2 : (rows.stop + 1) // 2] = _HALVE(low[spare:-spare, spare:-spare])
            for orientation, band in enumerate(_BANDS):
                values = band(low[:, halo : width - width % 3 + 2 * margin - halo])
                yield Strip(level, orientation, height - height % 3, rows, rows.start - halo, values)
        image = coarser
