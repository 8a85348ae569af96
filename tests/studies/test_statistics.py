import math

import numpy as np
import pytest
from scipy import stats

from bench.studies.statistics import estimate, holm


@pytest.mark.parametrize("count", [2, 3, 5, 14, 100])
def test_interval_and_paired_test_match_scipy(count):
    a, b = np.random.default_rng(count).normal(30, 3, (2, count))
    found, expected = estimate(a - b), stats.ttest_rel(a, b)
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-9)
    interval = found.mean - found.margin, found.mean + found.margin
    assert interval == pytest.approx(tuple(expected.confidence_interval()), rel=1e-9)


def test_samples_without_a_spread():
    assert math.isnan(estimate([]).mean)
    assert estimate([3]).mean == 3
    assert math.isnan(estimate([3]).margin)
    assert math.isnan(estimate([3]).p_value)
    assert (estimate([0, 0]).p_value, estimate([1, 1]).p_value) == (1, 0)


def test_holm_by_hand():
    expected = [0.03, 0.06, math.nan, 0.06, 0.02]
    assert holm([0.01, 0.04, math.nan, 0.03, 0.005]) == pytest.approx(expected, nan_ok=True)
    assert holm([0.9, 0.8]) == [1, 1]
    assert holm([]) == []


def test_holm_rejects_what_the_step_down_procedure_rejects():
    for p in np.random.default_rng(0).uniform(0, 0.06, (200, 6)):
        rejected = set()
        for step, place in enumerate(np.argsort(p)):
            if p[place] >= 0.05 / (len(p) - step):
                break
            rejected.add(place)
        assert {place for place, adjusted in enumerate(holm(p)) if adjusted < 0.05} == rejected
