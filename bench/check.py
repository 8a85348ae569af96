"""Two gates: has a model got worse than its baseline, and does a fresh run repeat the record?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bench.catalog import CATALOG
from bench.errors import InputError
from bench.metrics import METRICS
from bench.report import markdown, rows
from bench.report.rows import Key, name_of
from bench.report.table import Column, Row, Table, Value, counted, signed
from bench.report.values import metric_title
from bench.results import RECORD, Results, load

_LISTED = 10
_SLACK = 1e-12
"""A loss of exactly the tolerance passes, however the subtraction rounds."""


@dataclass(frozen=True)
class Verdict:
    passed: bool
    summary: str
    """Markdown, fit for a pull request."""
    compared: int
    """How many per-image rows both sides had."""


class _Side:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.protocol = results.provenance.protocol
        self.cells = rows.cells_of(results)
        self.scores = rows.scores_of(results)
        self.methods = {method for method, _, _ in self.scores}


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _table(caption: str, figures: Sequence[str], body: Sequence[Row]) -> list[str]:
    columns = [Column("Method and set", left=True), Column("Metric", left=True), *map(Column, figures)]
    return [markdown.render(Table("check", caption, columns, [body])).rstrip()] if body else []


def _verdict(
    subject: str, lead: str, problems: Sequence[str], tables: Sequence[str], compared: int
) -> Verdict:
    shown = list(problems[: 3 * _LISTED])
    if len(shown) < len(problems):
        shown.append(f"{len(problems) - len(shown)} more")
    blocks = [
        f"### {subject}: {'failed' if problems else 'passed'}",
        markdown.escape(lead),
        "\n".join(f"- Failed: {markdown.escape(problem)}." for problem in shown),
        *tables,
    ]
    return Verdict(not problems, "\n\n".join(filter(None, blocks)) + "\n", compared)


def _other_protocol(subject: str, new: _Side, old: _Side) -> Verdict:
    problem = f"scores under the {new.protocol} protocol cannot be compared with those under {old.protocol}"
    return _verdict(subject, "", [problem], [], 0)


def _other_pictures(new: _Side, key: Key, old: _Side, old_key: Key) -> Iterator[str]:
    now, before = new.scores[key].index, old.scores[old_key].index
    if lost := list(before.difference(now)):
        yield f"{name_of(key)} is missing {counted(len(lost), 'image')}: {_some(lost)}"
    if added := list(now.difference(before)):
        yield f"{name_of(key)} was measured on other pictures, with {_some(added)} added"
    cell, old_cell = new.cells.get(key), old.cells.get(old_key)
    if not lost and not added and cell and old_cell and cell.dataset_sha256 != old_cell.dataset_sha256:
        yield f"{name_of(key)} was measured on other pictures of the same names"


def _lost_scores(key: Key, now: pd.DataFrame, before: pd.DataFrame) -> Iterator[str]:
    """Losses that a mean would hide, since it leaves these pictures out."""
    for metric in before.columns:
        if metric not in now:
            yield f"{name_of(key)} is missing {METRICS[metric].title}"
            continue
        defined = np.isfinite(now[metric]) | rows.identical(now)
        if undefined := list(rows.usable(before, metric).index.difference(now.index[defined])):
            yield f"{METRICS[metric].title} of {name_of(key)} became undefined for {_some(undefined)}"
    if "psnr" in now and (changed := list(before.index[rows.identical(before) & ~rows.identical(now)])):
        yield f"{name_of(key)} is no longer identical to the reference for {_some(changed)}"


def find_baseline(name: str, results: Results) -> Results:
    """A results folder; failing that, a catalogue method's recorded rows for the cells of `results`."""
    if Path(name).exists() or name.lower() not in CATALOG:
        return load(Path(name))
    record = load(RECORD)
    wanted = {(name.lower(), dataset, scale) for _, dataset, scale in rows.cells_of(results)}
    if missing := sorted(wanted - rows.cells_of(record).keys()):
        raise InputError(f"--against {name}: the record has no rows for {name_of(missing[0])}")
    return rows.select(record, wanted, [])


def _limits(tolerances: Mapping[str, float]) -> dict[str, float]:
    for metric, tolerance in tolerances.items():
        if metric not in METRICS:
            raise InputError(f"tolerance for unknown metric {metric!r}: choose from {', '.join(METRICS)}")
        if not 0 <= tolerance < math.inf:
            raise InputError(f"tolerance for {metric} must be a number of at least 0, not {tolerance}")
    return {name: tolerances.get(name, metric.tolerance) for name, metric in METRICS.items()}


def _change(metric: str, before: float, now: float) -> list[str]:
    digits = METRICS[metric].digits + 1
    return [f"{before:.{digits}f}", f"{now:.{digits}f}", signed(now - before, digits)]


def check(results: Results, baseline: Results, tolerances: Mapping[str, float] | None = None) -> Verdict:
    """Fail unless `results` has all that `baseline` has, and no mean is worse by more than its tolerance."""
    subject, limits = "Check against the baseline", _limits(tolerances or {})
    new, old = _Side(results), _Side(baseline)
    if new.protocol != old.protocol:
        return _other_protocol(subject, new, old)
    renamed = (
        dict(zip(old.methods, new.methods, strict=True)) if len(old.methods) == len(new.methods) == 1 else {}
    )
    problems = [f"the baseline's {problem}" for problem in rows.miscounts(baseline)]
    means: list[Row] = []
    worst: list[tuple[float, Row]] = []
    compared, identical = 0, 0
    for old_key, before in old.scores.items():
        key = (renamed.get(old_key[0], old_key[0]), *old_key[1:])
        if key not in new.scores:
            problems.append(f"{name_of(key)} is missing")
            continue
        if others := list(_other_pictures(new, key, old, old_key)):
            problems += others
            continue
        now = new.scores[key]
        compared += len(now)
        identical += int(rows.identical(now).sum())
        problems += _lost_scores(key, now, before)
        for metric in before.columns.intersection(now.columns, sort=False):
            was, got = rows.usable(before, metric).align(rows.usable(now, metric), join="inner")
            if was.empty:
                continue
            losses = was - got if METRICS[metric].higher_is_better else got - was
            start, limit = [name_of(key), metric_title(metric)], limits[metric]
            failed = losses.mean() > limit + _SLACK
            if failed:
                loss = f"{losses.mean():.{METRICS[metric].digits + 1}f}"
                problems.append(f"mean {start[1]} of {start[0]} is worse by {loss}, beyond {limit:g}")
            pictures = str(len(was)) if len(was) == len(now) else f"{len(was)} of {len(now)}"
            outcome = Value("worse", rank=1) if failed else "ok"
            means.append([*start, pictures, *_change(metric, was.mean(), got.mean()), f"{limit:g}", outcome])
            losers = losses[losses > limit + _SLACK].nlargest(_LISTED).index
            worst += [
                (
                    losses[image] / METRICS[metric].tolerance,
                    [*start, image, *_change(metric, was[image], got[image])],
                )
                for image in losers
            ]
    problems += rows.miscounts(results)
    if not problems and not means and not identical:
        problems.append("the baseline holds no score to compare with")
    lead = f"Compared {counted(compared, 'row')} under the {new.protocol} protocol."
    lead += "".join(
        f" {now} is compared with the baseline's {was}." for was, now in renamed.items() if was != now
    )
    if identical:
        lead += f" The means leave out {counted(identical, 'picture')} identical to the reference."
    images = [row for _, row in sorted(worst, key=lambda pair: -pair[0])[:_LISTED]]
    tables = _table("Means:", ["Pictures", "Baseline", "Now", "Change", "Tolerance", "Outcome"], means)
    tables += _table("The worst images:", ["Image", "Baseline", "Now", "Change"], images)
    return _verdict(subject, lead, problems, tables, compared)


def agree(measured: Results, record: Results) -> Verdict:
    """Fail if, in a cell that both have, the weights differ or any image's score moved either way.

    With no such cell it passes, and `compared` is 0.
    """
    subject = "Agreement with the record"
    new, old = _Side(measured), _Side(record)
    if new.protocol != old.protocol:
        return _other_protocol(subject, new, old)
    problems: list[str] = []
    gaps, shared = [], [key for key in new.scores if key in old.scores]
    for key in shared:
        now, before = (rows.model_of(side.results, key[0], key[2]).weights_sha256 for side in (new, old))
        if now != before:
            problems.append(f"{name_of(key)} has other weights: SHA-256 {now!s:.12}, recorded {before!s:.12}")
        if others := list(_other_pictures(new, key, old, key)):
            problems += others
            continue
        gaps.append(apart := rows.deviations(new.scores[key], old.scores[key]))
        beyond = rows.beyond_repeatable(apart)
        for metric in beyond.columns:
            if count := int(beyond[metric].sum()):
                image = str(apart[metric].idxmax())
                problems.append(
                    f"{metric_title(metric)} of {name_of(key)} differs on {counted(count, 'image')}, "
                    f"most on {image}: {new.scores[key][metric][image]:.6f}, "
                    f"recorded {old.scores[key][metric][image]:.6f}"
                )
    compared = sum(map(len, gaps))
    lead = f"Compared {counted(compared, 'row')} in {counted(len(gaps), 'cell')} with the record."
    if gaps:
        largest = pd.concat(gaps).max()
        listed = [
            f"{metric_title(metric)} {largest[metric]:.2g} (at most {limit:g})"
            for metric, limit in rows.REPEATABLE.items()
            if metric in largest
        ]
        lead += f" Largest differences: {', '.join(listed)}." if listed else ""
    if unrecorded := len(new.scores) - len(shared):
        lead += f" Not in the record, and so not checked: {counted(unrecorded, 'cell')}."
    return _verdict(subject, lead, problems, [], compared)
