"""Does A beat B? Paired t tests over pictures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from bench.metrics import METRICS
from bench.report.rows import usable
from bench.report.sheet import Entrant, Sheet
from bench.report.table import Column, Row, Source, Table, Value, absent, signed
from bench.report.values import directions, metric_title, set_heading
from bench.studies.statistics import ALPHA, Estimate, estimate, holm


@dataclass
class _Test:
    better: Entrant
    worse: Entrant
    difference: Estimate
    source: Source


def _users_against_ours(one: Entrant, other: Entrant) -> bool:
    # A namesake may be the user's own training of one of our networks.
    return other.ours and (not one.ours or one.has_namesake)


def _tests(sheet: Sheet, dataset: str, scale: int, metric: str) -> Iterator[_Test]:
    cells = {e: e.scored[dataset, scale] for e in sheet.entrants if (dataset, scale) in e.scored}
    scores = {e: usable(cell.scores, metric) for e, cell in cells.items() if metric in cell.scores}
    sign = 1 if METRICS[metric].higher_is_better else -1
    ranking = sorted((e for e in scores if len(scores[e])), key=lambda e: -sign * estimate(scores[e]).mean)
    for (above, a), (below, b) in combinations(enumerate(ranking), 2):
        if below == above + 1 or _users_against_ours(a, b) or _users_against_ours(b, a):
            differences = (scores[a] - scores[b]).dropna()
            # On the pictures that both have, the order can be the other way round.
            if sign * differences.sum() < 0:
                a, b, differences = b, a, -differences
            source = (
                Source.MEASURED if cells[a].source is cells[b].source is Source.MEASURED else Source.RECORDED
            )
            yield _Test(a, b, estimate(differences), source)


def figures_of(found: Estimate, p: float, digits: int) -> list[str]:
    """The difference, its interval and p."""
    low, high = (signed(found.mean + side * found.margin, digits) for side in (-1, 1))
    return [signed(found.mean, digits), f"{low} to {high}", "<0.001" if p < 0.001 else f"{p:.3f}"]


def _row(test: _Test, p: float, digits: int) -> Row:
    found = test.difference
    start = [test.better.label, test.worse.label, str(found.count)]
    if math.isnan(p):
        return [
            *start,
            *[absent("A test needs two pictures that both methods have a score for.")] * 3,
            "undecided",
        ]
    figures = figures_of(found, p, digits)
    return [*start, *(Value(text, test.source) for text in figures), "yes" if p < ALPHA else "undecided"]


def _table(label: str, sheet: Sheet, scale: int, metric: str) -> Table:
    tests = {dataset: list(_tests(sheet, dataset, scale, metric)) for dataset in sheet.sets(scale)}
    adjusted = iter(holm([test.difference.p_value for some in tests.values() for test in some]))
    digits = METRICS[metric].digits + 1
    return Table(
        label,
        f"Paired tests of {metric_title(metric)} at ×{scale} under the {sheet.protocol} protocol.",
        [
            Column("Set", left=True, once=True),
            *(Column(title, left=True) for title in "AB"),
            *map(Column, ["Pictures", "A − B", "95% interval", "p (Holm)", "A beats B"]),
        ],
        [
            [[set_heading(sheet, dataset), *_row(test, next(adjusted), digits)] for test in some]
            for dataset, some in tests.items()
            if some
        ],
        [
            "Neighbours in each ranking, and each outside method against each of ours.",
            "Two-sided t tests over the pictures that both have a score for; p is Holm-corrected within this "
            f"table, the intervals are not, and A beats B where p < {ALPHA}.",
            "A test speaks of these weights, and not of another training run.",
            *directions([metric]),
        ],
    )


def paired_tables(sheets: Sequence[Sheet]) -> Iterator[Table]:
    parts = (
        (sheet, scale, metric)
        for sheet in sheets
        for scale in sheet.scales
        for metric in sheet.metrics(scale)
    )
    tables = (_table(f"paired-{place}", *part) for place, part in enumerate(parts, 1))
    return (table for table in tables if table.sections)
