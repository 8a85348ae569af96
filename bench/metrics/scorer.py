"""The metrics by name, and scoring many images against one reference."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.errors import InputError
from bench.imaging.color import rgb_to_y
from bench.metrics.ifc import SourceModel
from bench.metrics.inputs import Undefined, checked, checked_partner
from bench.metrics.perceptual import piq_score
from bench.metrics.psnr import psnr
from bench.metrics.ssim import ssim


@dataclass(frozen=True)
class Metric:
    title: str
    higher_is_better: bool
    digits: int  # decimals in a table
    tolerance: float  # the loss that a gate allows by default: about what goes with 0.01 dB of PSNR
    unit: str = ""


METRICS = {
    "psnr": Metric("PSNR", True, 2, 0.01, "dB"),
    "ssim": Metric("SSIM", True, 4, 0.0003),
    "ifc": Metric("IFC", True, 3, 0.01),
    "ms_ssim": Metric("MS-SSIM", True, 4, 0.0001),
    "vif": Metric("VIF", True, 4, 0.0005),
    "fsim": Metric("FSIM", True, 4, 0.0003),
    "gmsd": Metric("GMSD", False, 4, 0.0002),
    "haarpsi": Metric("HaarPSI", True, 4, 0.0005),
}
DEFAULT_METRICS = ("psnr", "ssim", "ifc")


def metric_names(names: Iterable[str]) -> tuple[str, ...]:
    """Keys of `METRICS`, each once, in the order given; `MS-SSIM` is `ms_ssim`."""
    keys = []
    for name in [names] if isinstance(names, str) else names:
        keys.append(name.strip().lower().replace("-", "_"))
        if keys[-1] not in METRICS:
            raise InputError(f"unknown metric {name!r}; choose from {', '.join(METRICS)}")
    return tuple(dict.fromkeys(keys))


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]  # NaN where undefined
    undefined: dict[str, str]  # the reason for each NaN


class Scorer:
    """Scores images against one H×W or H×W×3 reference, which must not change meanwhile.

    IFC's model of the reference is fitted on first use and kept. Colour images get the IFC of their luma.
    """

    def __init__(self, reference: Any) -> None:
        self._reference = checked(reference, "reference")

    def score(self, distorted: Any, metrics: Iterable[str] = DEFAULT_METRICS) -> Scores:
        image = checked_partner(self._reference, distorted)
        values, undefined = {}, {}
        for name in metric_names(metrics):
            try:
                values[name] = self._value(name, image)
            except Undefined as reason:
                values[name], undefined[name] = math.nan, str(reason)
        return Scores(values, undefined)

    def _value(self, name: str, image: np.ndarray) -> float:
        match name:
            case "psnr":
                return psnr(self._reference, image)
            case "ssim":
                return ssim(self._reference, image)
            case "ifc":
                return self._source.information(_luma(image))
        return piq_score(name, METRICS[name].title, self._reference, image)

    @cached_property
    def _source(self) -> SourceModel:
        return SourceModel(_luma(self._reference))


def _luma(image: np.ndarray) -> np.ndarray:
    return rgb_to_y(image) if image.ndim == 3 else image
