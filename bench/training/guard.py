"""Recognising a test picture among training pictures, even resized, recompressed, turned or mirrored."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from bench.errors import InputError
from bench.imaging.color import rgb_to_grey

FINGERPRINTS = Path(__file__).with_name("fingerprints.json")
SIDE, BANDS = 48, 16
MAX_DISTANCE = 66
"""Of 256 bits. Unrelated pictures differ in about half, and a copy in a few."""


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float64)
    return rgb_to_grey(small) if small.ndim == 3 else small


def _signs(thumbnail: np.ndarray) -> np.ndarray:
    return np.packbits(cv2.dct(np.ascontiguousarray(thumbnail))[:BANDS, :BANDS] > 0)


def fingerprint(pixels: np.ndarray) -> str:
    """An entry of `FINGERPRINTS`: the signs of the lowest spatial frequencies, which show no picture."""
    return _signs(_thumbnail(pixels)).tobytes().hex()


@cache
def _known() -> tuple[list[str], np.ndarray]:
    prints = json.loads(FINGERPRINTS.read_text())
    return list(prints), np.array([list(bytes.fromhex(text)) for text in prints.values()], np.uint8)


def nearest_test_picture(pixels: np.ndarray) -> tuple[str, int]:
    names, known = _known()
    small = _thumbnail(pixels)
    views = np.array([_signs(np.rot90(side, turns)) for side in (small, small.T) for turns in range(4)])
    distances = np.bitwise_count(views[:, None] ^ known).sum(axis=2).min(axis=0)
    return names[distances.argmin()], int(distances.min())


def refuse_test_picture(path: Path, pixels: np.ndarray) -> None:
    name, distance = nearest_test_picture(pixels)
    if distance <= MAX_DISTANCE:
        raise InputError(f"{path}: is a copy of the test picture {name}, so training may not use it")
