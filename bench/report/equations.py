"""Where the papers' formulas do not say what their text does, each worked on an example."""

import math
from collections.abc import Iterator

import numpy as np

from bench.report.table import signed

_NEIGHBOURS = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if y * y + x * x in (1, 2, 5)]
"""The adjacent pixels and the knight's moves."""
_ENERGY_WEIGHT = 0.1


def _energy_curvature() -> np.ndarray:
    """What the summed energy takes from the content loss's curvature of 1, at each spatial frequency."""
    down, across = np.meshgrid(*[np.linspace(-np.pi, np.pi, 256, endpoint=False)] * 2)
    return _ENERGY_WEIGHT * np.sum([1 - np.cos(y * down + x * across) for y, x in _NEIGHBOURS], axis=0)


def egan_equations() -> Iterator[tuple[str, str]]:
    yield (
        "Eq. 5",
        "As printed it is (1 + a) times ReLU, with no output and no gradient below zero, which is the fault "
        "that PReLU is there to cure.",
    )
    yield (
        "Eq. 9-12",
        f"For equal distributions, Eq. 9 and 12 give {signed(-math.log(4), 3)} and Eq. 10 and 11 give "
        f"{signed(2 * math.log(1 / 4) - math.log(4), 3)}: their division by 2 belongs in the denominator.",
    )
    curvature = _energy_curvature()
    yield (
        "Eq. 13-14",
        "Descending the energy pushes neighbouring pixels apart. Summed over 16 neighbours at the printed "
        f"weight, it outweighs the content loss on {(curvature > 1).mean():.0%} of the spectrum. Averaged, "
        f"it amplifies no frequency by more than {1 / (1 - curvature.max() / len(_NEIGHBOURS)):.2f}.",
    )
    yield (
        "Eq. 15",
        f"The gate lowers a pair's energy from nearly 1 to {math.exp(-0.5):.3f} at an exact tie only, so no "
        "gradient sees it.",
    )
    yield (
        "Eq. 17",
        "Linear skips on one input sum to one convolution, so Table 2's three variants are one model. Under "
        "Adam, three train as one does at three times the rate.",
    )


def dual_equations() -> Iterator[tuple[str, str]]:
    yield (
        "Eq. 6",
        "It is not a distance: any error at right angles to the real image's vector gives 0.",
    )
