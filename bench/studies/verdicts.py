"""From per-seed differences to verdicts. Direction and size are judged apart."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from bench.metrics import METRICS
from bench.studies.definition import CURVE, Comparison
from bench.studies.folder import RUN, VALIDATION, StudyResults
from bench.studies.statistics import ALPHA, Estimate, detectable, estimate, holm

MIN_SEEDS = 3


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not tested"
    COMPATIBLE = "compatible"
    """The most that can be said for a size."""


@dataclass(frozen=True)
class Judged:
    gain: Estimate
    p: float
    """Holm-corrected, against no gain."""
    detectable: float
    direction: Verdict
    claimed: float | None
    size: Verdict | None


def judge(gains: Sequence[Estimate], claimed: Sequence[float | None]) -> list[Judged]:
    """One table's gains, each claimed to be positive, and some to have a size."""

    def p_value(gain: Estimate, against: float | None) -> float:
        testable = against is not None and gain.count >= MIN_SEEDS
        return replace(gain, mean=gain.mean - (against or 0)).p_value if testable else math.nan

    of_direction, of_size = (
        holm([p_value(gain, 0) for gain in gains]),
        holm(list(map(p_value, gains, claimed))),
    )
    tests = sum(not math.isnan(p) for p in of_direction)
    judged = []
    for gain, size, p, p_size in zip(gains, claimed, of_direction, of_size, strict=True):
        direction = fits = Verdict.INCONCLUSIVE
        if p < ALPHA:
            direction = Verdict.CONFIRMED if gain.mean > 0 else Verdict.REFUTED
        if not math.isnan(p_size):
            fits = Verdict.REFUTED if p_size < ALPHA else Verdict.COMPATIBLE
        least = math.nan if math.isnan(p) else detectable(gain, tests)
        judged.append(Judged(gain, p, least, direction, size, None if size is None else fits))
    return judged


@dataclass(frozen=True)
class Finding:
    """One comparison on one test set, or on the validation curve."""

    comparison: Comparison
    dataset: str | None
    judged: Judged


def seed_means(
    results: StudyResults, variants: Sequence[str], dataset: str | None, metric: str
) -> pd.DataFrame:
    """A row per seed and a column per variant, over the pictures (or steps) that all have a score for."""
    if metric == CURVE:
        rows, unit, metric = results.curves, "step", VALIDATION
    else:
        rows, unit = results.scores[results.scores["dataset"] == dataset], "image"
    rows = rows[rows["variant"].isin(variants)]
    grid = rows.pivot(index=unit, columns=RUN, values=metric).astype(float)
    grid = grid.replace([np.inf, -np.inf], np.nan).dropna()
    means = pd.DataFrame(np.nan, index=results.study.seeds(variants[0]), columns=list(variants))
    for run in results.provenance.runs:
        if (run.variant, run.seed) in grid and not run.diverged:
            means.loc[run.seed, run.variant] = estimate(grid[run.variant, run.seed]).mean
    return means


def _gain(results: StudyResults, one: Comparison, dataset: str | None) -> Estimate:
    means = seed_means(results, [*one.better, *one.worse], dataset, one.metric)
    sign = 1 if one.metric == CURVE or METRICS[one.metric].higher_is_better else -1
    # A run that diverged leaves no estimate: dropping its seed would flatter its variant.
    better, worse = (means[side].sum(axis=1, skipna=False) for side in (one.better, one.worse))
    return estimate(sign * (better - worse))


def findings(results: StudyResults) -> list[Finding]:
    """Every comparison of a study. They make one table, and so one family for Holm's correction."""

    def cells() -> Iterator[tuple[Comparison, str | None, float | None]]:
        for one in results.study.compare:
            if one.metric == CURVE:
                yield one, None, None
            else:
                for source in one.sets or results.study.test:
                    yield one, results.provenance.sets[source], one.by.get(source)

    listed = list(cells())
    judged = judge(
        [_gain(results, one, dataset) for one, dataset, _ in listed], [size for *_, size in listed]
    )
    return [Finding(one, dataset, verdict) for (one, dataset, _), verdict in zip(listed, judged, strict=True)]


def every(parts: Iterable[Verdict], holds: Verdict = Verdict.CONFIRMED) -> Verdict:
    """A claim needs all of its parts."""
    found = set(parts)
    return (
        Verdict.REFUTED if Verdict.REFUTED in found else holds if found == {holds} else Verdict.INCONCLUSIVE
    )


def decide(claim: str, found: Sequence[Finding]) -> tuple[Verdict, Verdict | None]:
    """Direction and size. Any test set may decide a comparison, unless another decides it the other way."""
    own = [finding for finding in found if claim in finding.comparison.claims]
    directions = []
    for comparison in (finding.comparison for finding in own):
        decided = {f.judged.direction for f in own if f.comparison == comparison} - {Verdict.INCONCLUSIVE}
        directions.append(decided.pop() if len(decided) == 1 else Verdict.INCONCLUSIVE)
    sizes = [finding.judged.size for finding in own if finding.judged.size]
    return every(directions), every(sizes, Verdict.COMPATIBLE) if sizes else None
