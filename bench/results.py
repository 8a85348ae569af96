"""A results folder: `scores.csv`, `timings.csv` and `provenance.json`. It holds whole cells only."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from bench.errors import InputError
from bench.files import write_together
from bench.metrics import METRICS
from bench.provenance import Cell, ModelInfo, Provenance

_PACKAGED = Path(__file__).with_name("record")
RECORD = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "results"
"""The project's own results: inside the package in a wheel, beside it in a checkout."""

CELL = ["method", "dataset", "scale"]
SCORE_KEY = [*CELL, "image"]
SCORE_COLUMNS = [*SCORE_KEY, "psnr", "ssim", "ifc"]
TIMING_KEY = [*CELL, "device", "precision", "threads"]
TIMING_COLUMNS = [
    *TIMING_KEY,
    *("image", "images", "runs", "median_s", "min_s", "max_s", "peak_mb", "parameters", "macs"),
]
_TEXT = ["method", "dataset", "image", "device", "precision", "variant"]
_WHOLE = ["scale", "threads", "images", "runs", "seed", "step"]


@dataclass
class Results:
    provenance: Provenance
    scores: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=SCORE_COLUMNS))
    """One row per image. An undefined score is NaN; identical pictures have an infinite PSNR."""
    timings: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=TIMING_COLUMNS))
    """Seconds and MACs per image. `image` is empty, or names the one picture that stood for its set."""
    folder: Path | None = None
    """Where it was loaded from. A part of it, or a mix with other results, has none."""


def to_csv(rows: pd.DataFrame) -> str:
    """Full-precision CSV. A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = {
        name: rows[name].astype(str).str.replace(r"^([=+\-@\t\r'])", r"'\1", regex=True)
        for name in _TEXT
        if name in rows
    }
    return rows.assign(**text).to_csv(index=False, lineterminator="\n")


def _typed(column: pd.Series, numeric: bool) -> pd.Series:
    if not numeric:
        return column.str.removeprefix("'") if column.name in _TEXT else column
    try:
        numbers = column.str.strip().replace("", "nan").map(float).astype(float)
        return numbers.astype("Int64").astype(int) if column.name in _WHOLE else numbers
    except (ValueError, TypeError) as error:
        raise ValueError(f"column {column.name}: {error}") from None


def read_csv(path: Path, columns: list[str], key: list[str]) -> pd.DataFrame:
    try:
        # Read as text, so that an image called `001` or `NA` keeps its name.
        rows = pd.read_csv(
            path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, na_filter=False, index_col=False
        ).fillna("")
        rows.columns = rows.columns.str.strip().str.lower()
        if missing := [name for name in columns if name not in rows]:
            raise ValueError(f"no column {', '.join(missing)} in the header on line 1")
        rows = rows[rows.ne("").any(axis=1)].reset_index(drop=True)
        for name in rows:
            rows[name] = _typed(rows[name], name in {*columns, *METRICS, *_WHOLE} and name not in _TEXT)
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {str(error).strip()}") from None
    if (twice := rows.duplicated(key)).any():
        raise InputError(f"{path}: two rows for {' '.join(map(str, rows.loc[twice, key].iloc[0]))}")
    return rows


def load(folder: Path) -> Results:
    path = folder / "provenance.json"
    if not path.is_file():
        if (folder / "checkpoint.safetensors").is_file():
            raise InputError(f"{folder}: holds a training run; make its results with sisr eval --out")
        raise InputError(f"{folder}: not a finished results folder (it has no provenance.json)")
    if (folder / "curves.csv").is_file():
        raise InputError(f"{folder}: holds a study, which only sisr study and sisr report take")
    try:
        provenance = Provenance.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))} {first['msg']}") from None
    return Results(
        provenance,
        read_csv(folder / "scores.csv", SCORE_COLUMNS, SCORE_KEY),
        read_csv(folder / "timings.csv", TIMING_COLUMNS, TIMING_KEY),
        folder,
    )


def save(results: Results, folder: Path) -> None:
    write_together(
        {
            folder / "scores.csv": to_csv(results.scores),
            folder / "timings.csv": to_csv(results.timings),
            folder / "provenance.json": results.provenance.model_dump_json(indent=1) + "\n",
        }
    )


def _overlay_rows(old: pd.DataFrame, new: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    kept = old[~old.set_index(key).index.isin(new.set_index(key).index)]
    return pd.concat([part for part in (kept, new) if len(part)] or [old], ignore_index=True)


def _overlay_entries[Entry: Cell | ModelInfo](
    old: Sequence[Entry], new: Sequence[Entry], key: Sequence[str]
) -> list[Entry]:
    return list({tuple(getattr(entry, name) for name in key): entry for entry in [*old, *new]}.values())


def reweighted(old: Sequence[ModelInfo], new: Sequence[ModelInfo]) -> set[tuple[str, int]]:
    """The methods and scales that both have, with different weights."""
    weights = {(info.method, info.scale): info.weights_sha256 for info in old}
    return {
        (info.method, info.scale)
        for info in new
        if weights.get((info.method, info.scale), info.weights_sha256) != info.weights_sha256
    }


def overlay(old: Results, new: Results) -> Results:
    """`old` with each cell that `new` has replaced. The caller has checked that the two are comparable."""
    provenance = Provenance(
        protocol=(new if new.provenance.cells else old).provenance.protocol,
        models=_overlay_entries(old.provenance.models, new.provenance.models, ["method", "scale"]),
        cells=_overlay_entries(old.provenance.cells, new.provenance.cells, CELL),
    )
    scores = _overlay_rows(old.scores, new.scores, CELL)
    stale = list(reweighted(old.provenance.models, new.provenance.models))  # Perhaps of another size.
    timings = old.timings[~old.timings.set_index(["method", "scale"]).index.isin(stale)]
    return Results(provenance, scores, _overlay_rows(timings, new.timings, TIMING_KEY))
