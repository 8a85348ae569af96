"""The software that a measurement ran on."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from shutil import which

from bench.provenance import Environment

_LIBRARIES = {"sisr-bench", "torch", "numpy", "opencv-python-headless", "pillow", "piq"}


@cache
def _commit() -> str | None:
    """The checkout's commit, marked if the code differs from it. None in an installed wheel."""
    root = Path(__file__).parents[1]
    if not (root / ".git").exists() or not which("git"):
        return None

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout.strip()

    changed = git("status", "--porcelain", "--", "bench", "baselines", "egan")
    return git("rev-parse", "HEAD") + ("-dirty" if changed else "") or None


@cache
def _versions() -> dict[str, str]:
    found = {name: item.version for name in sorted(_LIBRARIES) for item in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


def describe(device: str, precision: str) -> Environment:
    return Environment(commit=_commit(), versions=_versions(), device=device, precision=precision)
