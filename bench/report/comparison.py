"""Every method of a sheet side by side, above the rows that other papers print."""

from collections.abc import Iterator, Sequence

from bench.metrics import METRICS
from bench.protocol import PROTOCOLS
from bench.report.printed import published
from bench.report.sheet import Sheet
from bench.report.table import Column, Row, Table, absent
from bench.report.values import INTERVALS, directions, heading, metric_title, ranked_means, set_heading

_Y_PROTOCOLS = {name for name, protocol in PROTOCOLS.items() if protocol.scored != "rgb"}
# More columns than these would shrink a table until it could not be read.
_SETS_ACROSS = 4
_MEANS_ACROSS = 8


def _chunks(names: Sequence[str], size: int) -> list[Sequence[str]]:
    return [names[start : start + size] for start in range(0, len(names), size)]


def _table(label: str, sheet: Sheet, scale: int, sets: Sequence[str], metrics: Sequence[str]) -> Table:
    cells = [(dataset, scale, metric) for dataset in sets for metric in metrics]
    entrants = [e for e in sheet.entrants if any((dataset, scale) in e.scored for dataset in sets)]
    means = [ranked_means(entrants, *cell, places=2, interval=True) for cell in cells]
    measured: list[Row] = [[heading(e, [scale]), *own] for e, *own in zip(entrants, *means, strict=True)]
    papers = [p for p in published() if sheet.protocol in _Y_PROTOCOLS and p.means.keys() & cells]
    unknown = absent("We hold no comparable printed value.")
    printed: list[Row] = [
        [f"{paper.title} (printed; {paper.protocol})", *(paper.means.get(cell, unknown) for cell in cells)]
        for paper in papers
    ]
    notes = [INTERVALS, "The best is in bold and the second best underlined.", *directions(metrics)]
    if papers:
        sources = "; ".join(f"{paper.title}, {paper.source}" for paper in papers)
        notes += [
            "Printed rows are not ranked: each names its protocol, if known, and protocols differ.",
            f"Sources, most of them read from later papers' tables: {sources}.",
        ]
    titles = ", ".join(METRICS[metric].title for metric in metrics)
    return Table(
        label,
        f"Comparison at ×{scale} under the {sheet.protocol} protocol: {titles}.",
        [
            Column("Method", left=True),
            *(Column(metric_title(metric), set_heading(sheet, dataset)) for dataset, _, metric in cells),
        ],
        [measured, printed] if printed else [measured],
        notes,
    )


def comparison_tables(sheets: Sequence[Sheet]) -> Iterator[Table]:
    parts = (
        (sheet, scale, sets, metrics)
        for sheet in sheets
        for scale in sheet.scales
        for sets in _chunks(sheet.sets(scale), _SETS_ACROSS)
        for metrics in _chunks(sheet.metrics(scale), _MEANS_ACROSS // len(sets))
    )
    return (_table(f"comparison-{place}", *part) for place, part in enumerate(parts, 1))
