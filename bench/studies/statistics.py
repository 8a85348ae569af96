"""Student's t intervals and tests, and Holm's correction. `scipy.stats` is too slow to import for these."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtrinc, stdtr, stdtrit

ALPHA = 0.05
POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    """The mean of a sample. What the sample is too small to give is NaN."""

    mean: float
    standard_error: float
    count: int

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(self.count - 1, 1 - ALPHA / 2)) * self.standard_error

    @property
    def p_value(self) -> float:
        """Two-sided, against a true mean of 0. On per-image differences this is the paired test."""
        if self.standard_error == 0:
            return float(self.mean == 0)
        return 2 * float(stdtr(self.count - 1, -abs(self.mean) / self.standard_error))


def estimate(sample: ArrayLike) -> Estimate:
    values = np.asarray(sample, dtype=float)
    count = len(values)
    # An exact sum, so that the order of the rows cannot move a printed digit.
    mean = math.fsum(values) / count if count else math.nan
    variance = math.fsum((values - mean) ** 2) / (count - 1) if count > 1 else math.nan
    return Estimate(mean, math.sqrt(variance / max(count, 1)), count)


def detectable(found: Estimate, tests: int) -> float:
    """The true mean that a sample of this size and spread shows with `POWER`, at Holm's strictest level."""
    critical = stdtrit(found.count - 1, 1 - ALPHA / 2 / tests)
    return float(nctdtrinc(found.count - 1, 1 - POWER, critical)) * found.standard_error


def holm(p_values: ArrayLike) -> list[float]:
    """Adjusted p-values (Holm 1979), in the order given. A NaN stays, and does not count as a test."""
    adjusted = np.array(p_values, dtype=float)
    tests = np.count_nonzero(~np.isnan(adjusted))
    order = np.argsort(adjusted, kind="stable")[:tests]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(tests, 0, -1)), 1)
    return adjusted.tolist()
