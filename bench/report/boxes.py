"""Which detail a crop figure shows. It depends on the HR picture alone, so no method is favoured."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

SIDE = 96
_STEP = 8


class Box(NamedTuple):
    """A square in HR pixels."""

    top: int
    left: int
    side: int = SIDE

    def of(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.top + self.side, self.left : self.left + self.side]


BOXES = {
    "Set5": {"butterfly_GT": Box(36, 108)},  # the wing's veins and spots
    "Set14": {"ppt3": Box(240, 36), "lenna": Box(108, 144)},  # small print; the hat's weave
    "BSD100": {"148026": Box(120, 120)},  # the boardwalk
    "Urban100": {"img004": Box(264, 456)},  # the grating in the mirror
    "samples": {"chelsea": Box(72, 120)},  # an eye, and fur
}


def shown(dataset: str, images: Iterable[str]) -> list[str]:
    """The pictures of a set that get a figure."""
    return list(BOXES.get(dataset, ())) or [min(images)]


def find_box(dataset: str, image: str, hr: np.ndarray) -> Box:
    """The fixed box, or else the window in which neighbouring pixels differ most."""
    if dataset in BOXES:
        return BOXES[dataset][image]
    side = min(SIDE, *hr.shape[:2])
    if side <= _STEP:
        return Box(0, 0, side)
    green = (hr if hr.ndim == 2 else hr[..., 1]).astype(np.int16)
    detail = np.abs(green[1:, 1:] - green[:-1, 1:]) + np.abs(green[1:, 1:] - green[1:, :-1])
    for _ in range(2):
        starts = range(0, len(detail) - side + 2, _STEP)
        detail = np.array([detail[start : start + side - 1].sum(axis=0) for start in starts]).T
    row, column = np.unravel_index(detail.argmax(), detail.shape)
    return Box(int(row) * _STEP, int(column) * _STEP, side)
