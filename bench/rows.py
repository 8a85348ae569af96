"""From per-image scores to a results folder, whether a network or another tool made the images."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench import distributed, results
from bench.console import say
from bench.data.datasets import Dataset
from bench.errors import InputError
from bench.journal import Journal, resumable
from bench.metrics import DEFAULT_METRICS, METRICS, Scores
from bench.provenance import Cell, Environment, ModelInfo, Provenance
from bench.results import SCORE_COLUMNS, Results


def warn_about(scores: Scores, what: str) -> None:
    for metric, reason in scores.undefined.items():
        say(f"warning: {what}: no {METRICS[metric].title}: {reason}")
    if scores.values.get("psnr") == math.inf:
        say(f"warning: {what}: identical to its reference, so it is left out of the means")


def collect(
    protocol: str,
    cells: Iterable[tuple[ModelInfo, Dataset, Mapping[str, Mapping[str, float]]]],
    metrics: Sequence[str],
    environment: Environment,
) -> Results:
    """Each cell is a model, a data set, and the scores by image."""
    provenance = Provenance(protocol=protocol)
    rows: list[dict[str, Any]] = []
    for info, dataset, scores in cells:
        if info not in provenance.models:
            provenance.models.append(info)
        key: dict[str, Any] = {"method": info.method, "dataset": dataset.name, "scale": info.scale}
        rows += [{**key, "image": image, **scores[image]} for image in dataset.files]
        provenance.cells.append(
            Cell(
                **key,
                images=len(dataset.files),
                metrics=list(metrics),
                dataset_sha256=dataset.sha256,
                environment=environment,
            )
        )
    return Results(provenance, pd.DataFrame(rows, columns=list(dict.fromkeys([*SCORE_COLUMNS, *metrics]))))


def existing(out: Path, protocol: str | None) -> Results | None:
    """What `out` already holds, if new results may join it."""
    if not (out / "provenance.json").exists():
        for name in ("scores.csv", "timings.csv"):
            if (out / name).exists() and not (out / ".unfinished").exists():
                raise InputError(f"{out / name}: not part of a results folder, and would be overwritten")
        return None
    found = results.load(out)
    if protocol and found.provenance.cells and found.provenance.protocol != protocol:
        raise InputError(f"{out}: holds {found.provenance.protocol} scores; {protocol} needs another folder")
    return found


def store(new: Results, out: Path) -> None:
    """Add to `out`, replacing the cells that were measured again."""
    if distributed.rank() != 0:
        return
    old = existing(out, new.provenance.protocol if new.provenance.cells else None)
    results.save(new if old is None else results.overlay(old, new), out)


def check_joinable(
    out: Path,
    protocol: str | None,
    models: Sequence[ModelInfo],
    datasets: Sequence[Dataset],
    metrics: Sequence[str],
) -> None:
    """Refuse, before any work, a run that would lose rows of `out` that it does not measure again.

    `protocol` is None for timings, which replace no scores.
    """
    old = existing(out, protocol)
    if old is None:
        return
    pictures = {dataset.name: dataset.sha256 for dataset in datasets}
    measured = {(info.method, info.scale) for info in models}
    reweighted = results.reweighted(old.provenance.models, models)
    for cell in old.provenance.cells:
        model, held = (cell.method, cell.scale), f"{out}: its {cell.method} x{cell.scale} on {cell.dataset}"
        replaced = protocol and model in measured and cell.dataset in pictures
        if pictures.get(cell.dataset, cell.dataset_sha256) != cell.dataset_sha256:
            raise InputError(f"{held} is over other pictures than this {cell.dataset}; use another folder")
        if model in reweighted and not replaced:
            raise InputError(f"{held} is of other weights; score that set too, or use another folder")
        if replaced and (lost := [metric for metric in cell.metrics if metric not in metrics]):
            raise InputError(f"{held} has {', '.join(lost)}, which would be lost; add each with --metric")
    for method, scale in sorted(reweighted):
        say(f"{out}: the rows of {method} x{scale} are of other weights, and will be replaced.")


def measure_into(
    out: Path | None,
    protocol: str | None,
    models: Sequence[ModelInfo],
    datasets: Sequence[Dataset],
    measure: Callable[[Journal], Results],
    metrics: Sequence[str] = DEFAULT_METRICS,
) -> Results:
    """Run a measurement, resumably and with its rows stored if there is a folder."""
    job = (protocol, [(info.method, info.scale) for info in models], [dataset.name for dataset in datasets])
    with resumable(out, job) as journal:
        if out:
            check_joinable(out, protocol, models, datasets, metrics)
        measured = measure(journal)
        if out:
            store(measured, out)
    return measured
