"""Times and costs."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bench.report.sheet import Entrant, Machine, Sheet, Timed, in_order
from bench.report.table import Column, Row, Table, Value, absent, ranked
from bench.report.values import missing, significant

_ONE_PICTURE = "One picture of the set's median size stood for the set."


def machines(entrants: Sequence[Entrant], scales: Collection[int], sets: Collection[str]) -> list[Machine]:
    """The one with the most timings first, so that the fullest table leads."""
    cells = Counter(on for e in entrants for name, scale, on in e.timed if scale in scales and name in sets)
    return sorted(cells, key=lambda on: (-cells[on], on))


def _figure(timed: Timed, number: float, notes: tuple[str, ...] = ()) -> Value:
    if math.isnan(number):
        return absent("Could not be measured for this method or device.")
    return Value(significant(number), timed.source, notes, number=float(f"{number:.3g}"))


def seconds(entrant: Entrant, dataset: str, scale: int, machine: Machine | None) -> Value:
    timed = entrant.timed.get((dataset, scale, machine)) if machine else None
    if timed is None:
        return missing(entrant, scale)
    return _figure(timed, timed.row.median_s, (_ONE_PICTURE,) if timed.row.image else ())


def ranked_seconds(
    entrants: Sequence[Entrant], dataset: str, scale: int, machine: Machine | None
) -> list[Value]:
    return ranked([seconds(entrant, dataset, scale, machine) for entrant in entrants], higher_is_better=False)


def _section(entrants: Sequence[Entrant], dataset: str, scale: int, machine: Machine) -> list[Row]:
    section: list[Row] = []
    for entrant, median in zip(entrants, ranked_seconds(entrants, dataset, scale, machine), strict=True):
        if timed := entrant.timed.get((dataset, scale, machine)):
            row = timed.row
            costs = [row.min_s, row.max_s, row.parameters / 1e3, row.macs / 1e9, row.peak_mb]
            pictures = row.image or str(row.images)
            figures = [_figure(timed, cost) for cost in costs]
            section.append([entrant.label, dataset, f"×{scale}", pictures, str(row.runs), median, *figures])
    return section


def cost_table(
    label: str, entrants: Sequence[Entrant], machine: Machine, scales: Collection[int], sets: Collection[str]
) -> Table:
    columns = [
        *(Column(title, left=True) for title in ("Method", "Set", "Scale")),
        *map(Column, ["Pictures", "Runs", "Median (s)", "Min (s)", "Max (s)"]),
        *map(Column, ["Parameters (k)", "MACs (G)", "Peak (MB)"]),
    ]
    sections = [
        _section(entrants, name, scale, machine) for name in in_order(sets) for scale in sorted(scales)
    ]
    return Table(
        label,
        f"Time and cost per picture on {machine}.",
        columns,
        [section for section in sections if section],
        ["Median, minimum and maximum are over the runs. Peak is peak memory. The fastest is in bold."],
    )


def cost_tables(sheets: Sequence[Sheet]) -> Iterator[Table]:
    """Every timing, in one table for each device and precision."""
    for number, sheet in enumerate(sheets, 1):
        timed = [key for entrant in sheet.entrants for key in entrant.timed]
        sets, scales = {name for name, _, _ in timed}, {scale for _, scale, _ in timed}
        for place, machine in enumerate(machines(sheet.entrants, scales, sets), 1):
            yield cost_table(f"timings-{number}-{place}", sheet.entrants, machine, scales, sets)
