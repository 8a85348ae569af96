"""LR pictures made by Eq. 4 of the dual-regression paper, for scoring and for unpaired training."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from bench.data.datasets import Dataset
from bench.imaging.degrade import degrade
from bench.imaging.io import Picture, read_picture, write_picture
from bench.method import Color
from bench.protocol import CLASSIC, Protocol
from bench.studies.definition import Degradation


@dataclass(frozen=True)
class Degraded(Protocol):
    blur: float = 0
    noise: float = 0

    def shrink(self, hr: np.ndarray, scale: int, color: Color) -> np.ndarray:
        """The picture seeds its own noise, so that every variant and seed meets the same input."""
        return degrade(hr, scale, self.blur, self.noise, np.random.default_rng(zlib.crc32(hr.tobytes())))


def protocol_of(degradation: Degradation | None) -> Protocol:
    return Degraded(**asdict(CLASSIC), **degradation.model_dump()) if degradation else CLASSIC


def write_degraded(dataset: Dataset, protocol: Protocol, scale: int, folder: Path) -> Path:
    """A folder of the set's LR pictures alone, so that training cannot see their HR."""
    folder /= f"{dataset.name} (degraded)"
    for image, path in dataset.files.items():
        if not (target := folder / f"{image}.png").exists():
            write_picture(target, Picture(protocol.shrink(read_picture(path).levels, scale, "rgb")))
    return folder
