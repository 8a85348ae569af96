"""What a command prints: a summary table, or every row."""

import json
import math
from collections.abc import Iterator, Sequence

import pandas as pd

from bench.errors import InputError
from bench.metrics import METRICS
from bench.report import latex, markdown
from bench.report.sheet import Sheet, collect, in_order
from bench.report.table import Column, Row, Table
from bench.report.timing import cost_tables
from bench.report.values import INTERVALS, directions, heading, metric_title, ranked_means, set_heading
from bench.results import Results, to_csv

RENDERERS = {"markdown": markdown.render, "latex": latex.render}


def _json_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def every_row(rows: pd.DataFrame, format: str) -> str:
    if format == "csv":
        return to_csv(rows)
    if format != "json":
        raise InputError(f"unknown format {format!r}: choose markdown, latex, csv or json")
    records = [{name: _json_value(value) for name, value in row.items()} for row in rows.to_dict("records")]
    return json.dumps(records, indent=1, allow_nan=False) + "\n"


def _sections(sheet: Sheet, metrics: Sequence[str], name_protocol: bool) -> Iterator[list[Row]]:
    for dataset in in_order(name for scale in sheet.scales for name in sheet.sets(scale)):
        for scale in sheet.scales:
            entrants = [entrant for entrant in sheet.entrants if (dataset, scale) in entrant.scored]
            means = [ranked_means(entrants, dataset, scale, metric, interval=True) for metric in metrics]
            yield [
                [
                    *[sheet.protocol] * name_protocol,
                    heading(entrant, sheet.scales),
                    set_heading(sheet, dataset),
                    f"×{scale}",
                    str(len(entrant.scored[dataset, scale].scores)),
                    *own,
                ]
                for entrant, *own in zip(entrants, *means, strict=True)
            ]


def _summary(sheets: Sequence[Sheet], remarks: Sequence[str]) -> Table:
    several = len(sheets) != 1
    metrics = [metric for metric in METRICS if any(metric in sheet.metrics() for sheet in sheets)]
    sections = [section for sheet in sheets for section in _sections(sheet, metrics, several) if section]
    notes = [INTERVALS, *directions(metrics)]
    if any(len(section) > 1 for section in sections):
        notes.append("The best for each set and scale is in bold.")
    else:
        sections = [[row for section in sections for row in section]]
    if several:
        notes.append("Scores under different protocols cannot be compared with each other.")
    return Table(
        "scores",
        f"Mean scores under {'each' if several else f'the {sheets[0].protocol}'} protocol.",
        [
            *(Column(title, left=True) for title in [*["Protocol"] * several, "Method", "Set", "Scale"]),
            *map(Column, ["Pictures", *map(metric_title, metrics)]),
        ],
        sections,
        [*notes, *remarks],
    )


def format_scores(results: Sequence[Results], format: str, remarks: Sequence[str] = ()) -> str:
    """Scores that were just measured, ending in a newline. `remarks` go under a table."""
    if format in RENDERERS:
        return RENDERERS[format](_summary(collect(measured=results), remarks))
    rows = pd.concat([one.scores for one in results], ignore_index=True)
    protocols = [one.provenance.protocol for one in results for _ in range(len(one.scores))]
    return every_row(rows.assign(protocol=protocols), format)


def format_timings(results: Results, format: str) -> str:
    """Timings that were just measured, ending in a newline: one table for each device and precision."""
    if format not in RENDERERS:
        return every_row(results.timings.assign(protocol=results.provenance.protocol), format)
    return "\n".join(map(RENDERERS[format], cost_tables(collect(measured=[results]))))
