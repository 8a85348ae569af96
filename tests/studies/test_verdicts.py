import numpy as np
import pytest

from bench.studies.statistics import detectable, estimate
from bench.studies.verdicts import Verdict, judge


def tables(effect, tests, seeds=3, spread=0.01, trials=1500, claimed=None):
    samples = np.random.default_rng(0).normal(effect, spread, (trials, tests, seeds))
    return [judge(list(map(estimate, table)), [claimed] * tests) for table in samples]


@pytest.mark.parametrize("tests", [1, 6])
def test_with_no_effect_a_table_confirms_something_at_most_5_percent_of_the_time(tests):
    rate = np.mean([any(one.direction is Verdict.CONFIRMED for one in table) for table in tables(0, tests)])
    assert 0.01 < rate <= 0.05


def test_a_planted_tenth_of_a_decibel_is_found_on_its_own_side():
    for effect, verdict in ((0.1, Verdict.CONFIRMED), (-0.1, Verdict.REFUTED)):
        assert np.mean([one.direction is verdict for t in tables(effect, 6, trials=100) for one in t]) > 0.9


def test_size_is_judged_apart_from_direction():
    right, wrong = ([t[0] for t in tables(0.1, 1, trials=300, claimed=size)] for size in (0.1, 0.3))
    assert np.mean([one.size is Verdict.COMPATIBLE for one in right]) > 0.9
    assert {(one.direction, one.size) for one in wrong} == {(Verdict.CONFIRMED, Verdict.REFUTED)}


@pytest.mark.parametrize(("seeds", "tests"), [(3, 1), (3, 16), (8, 4)])
def test_the_detectable_effect_is_found_four_times_in_five(seeds, tests):
    found = estimate(np.arange(seeds))
    spread = found.standard_error * seeds**0.5
    samples = np.random.default_rng(1).normal(detectable(found, tests), spread, (2000, seeds))
    assert np.mean([estimate(one).p_value < 0.05 / tests for one in samples]) == pytest.approx(0.8, abs=0.03)


def test_two_seeds_decide_nothing():
    (one,) = judge([estimate([1, 1.0001])], [5])
    assert (one.direction, one.size) == (Verdict.INCONCLUSIVE, Verdict.INCONCLUSIVE)
