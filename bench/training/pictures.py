"""Training pictures, decoded once into a scratch file, so that memory does not grow with their number."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import numpy as np
import torch

from bench.console import progress
from bench.errors import InputError
from bench.imaging.color import quantize
from bench.imaging.io import read_picture
from bench.protocol import with_three_channels
from bench.training.guard import refuse_test_picture

DECODING_THREADS = 8


class Pictures:
    """8-bit RGB pictures, none of them from a test set."""

    def __init__(self, paths: Sequence[Path], scratch: BinaryIO) -> None:
        self._scratch, self._lock = scratch, Lock()

        def store(path: Path) -> tuple[int, int, int]:
            pixels = quantize(read_picture(path).levels)
            refuse_test_picture(path, pixels)
            pixels = np.ascontiguousarray(with_three_channels(pixels))
            try:
                with self._lock:
                    offset, rest = scratch.seek(0, 2), pixels.data.cast("B")
                    while rest:  # A disk that fills up first takes a part, and then says so.
                        rest = rest[scratch.write(rest) :]
            except OSError as error:
                raise InputError(
                    f"{path}: cannot keep its pixels in the run's folder: {error.strerror}"
                ) from None
            return offset, pixels.shape[0], pixels.shape[1]

        self._places = []
        threads = min(DECODING_THREADS, torch.get_num_threads())
        with progress("Reading pictures", len(paths)) as advance, ThreadPoolExecutor(threads) as pool:
            for path, place in zip(paths, pool.map(store, paths), strict=True):
                self._places.append(place)
                advance(path.name)
        # By the root of the area: large pictures count for more without drowning the small ones.
        weights = np.sqrt([height * width for _, height, width in self._places])
        self._cumulative = np.cumsum(weights) / weights.sum()

    def square(self, which: float, down: float, across: float, side: int) -> np.ndarray:
        """The side×side×3 window that three numbers in [0, 1) pick. A smaller picture is mirrored out."""
        offset, height, width = self._places[np.searchsorted(self._cumulative[:-1], which)]
        top, left = int(down * max(1, height - side + 1)), int(across * max(1, width - side + 1))
        rows = np.empty((min(side, height), width, 3), np.uint8)
        with self._lock:
            self._scratch.seek(offset + top * width * 3)
            self._scratch.readinto(rows.data)  # type: ignore[attr-defined]
        window = rows[:, left : left + side]
        if window.shape[:2] == (side, side):
            return window
        return np.pad(window, ((0, side - len(window)), (0, side - window.shape[1]), (0, 0)), "symmetric")
