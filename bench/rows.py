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
from bench.metrics import METRICS, Scores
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
    out: Path, protocol: str | None, models: Iterable[ModelInfo], datasets: Iterable[str]
) -> None:
    """Refuse, before any work, a run that would leave rows of two sets of weights under one name.

    `protocol` is None for timings, which replace no scores.
    """
    old = existing(out, protocol)
    if old is None:
        return
    weights = {(info.method, info.scale): info.weights_sha256 for info in old.provenance.models}
    for info in models:
        if weights.get((info.method, info.scale), info.weights_sha256) == info.weights_sha256:
            continue
        held = {c.dataset for c in old.provenance.cells if (c.method, c.scale) == (info.method, info.scale)}
        if stale := sorted(held - set(datasets if protocol else ())):
            raise InputError(
                f"{out}: its {info.method} x{info.scale} scores on {', '.join(stale)} are of other weights; "
                "measure those sets too, or use another folder"
            )


def measure_into(
    out: Path | None,
    protocol: str | None,
    models: Sequence[ModelInfo],
    datasets: Sequence[Dataset],
    measure: Callable[[Journal], Results],
) -> Results:
    """Run a measurement, resumably and with its rows stored if there is a folder."""
    names = [dataset.name for dataset in datasets]
    with resumable(out, (protocol, [(info.method, info.scale) for info in models], names)) as journal:
        if out:
            check_joinable(out, protocol, models, names)
        measured = measure(journal)
        if out:
            store(measured, out)
    return measured
