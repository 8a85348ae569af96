"""Full-reference quality metrics. Each takes `(reference, distorted)` on 0..255 and works in float64."""

from bench.metrics.ifc import ifc
from bench.metrics.inputs import Undefined
from bench.metrics.psnr import psnr
from bench.metrics.scorer import DEFAULT_METRICS, METRICS, Metric, Scorer, Scores, metric_names
from bench.metrics.ssim import ssim

__all__ = [
    "DEFAULT_METRICS",
    "METRICS",
    "Metric",
    "Scorer",
    "Scores",
    "Undefined",
    "ifc",
    "metric_names",
    "psnr",
    "ssim",
]
