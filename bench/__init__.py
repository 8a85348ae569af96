"""The sisr-bench harness. Its public names load on first use, so that the command line starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.errors import InputError
    from bench.evaluation import evaluate
    from bench.imaging.resize import imresize
    from bench.method import Method
    from bench.metrics import ifc, psnr, ssim

__all__ = ["InputError", "Method", "evaluate", "ifc", "imresize", "psnr", "ssim"]

_HOMES = {
    "InputError": "bench.errors",
    "Method": "bench.method",
    "evaluate": "bench.evaluation",
    "ifc": "bench.metrics",
    "imresize": "bench.imaging.resize",
    "psnr": "bench.metrics",
    "ssim": "bench.metrics",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
