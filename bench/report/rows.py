"""The per-image rows of a results folder, cell by cell."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from bench.metrics import METRICS
from bench.provenance import Cell, ModelInfo, Provenance
from bench.results import CELL, TIMING_KEY, Results

Key = tuple[str, str, int]
"""Method, data set and scale."""

REPEATABLE = {"psnr": 0.003, "ssim": 5e-5, "ifc": 0.005}
"""How far one picture's score may move between machines."""
ATTAINED = {"psnr": 0.15, "ssim": 0.003, "ifc": 0.15}
"""A mean counts as attained when it falls short by no more than this."""


def name_of(key: Key) -> str:
    return "{} on {} ×{}".format(*key)


def cells_of(results: Results) -> dict[Key, Cell]:
    return {(cell.method, cell.dataset, cell.scale): cell for cell in results.provenance.cells}


def model_of(results: Results, method: str, scale: int) -> ModelInfo:
    listed = (model for model in results.provenance.models if (model.method, model.scale) == (method, scale))
    return next(listed, None) or ModelInfo(method=method, scale=scale, title=method)


def same_weights(one: ModelInfo, other: ModelInfo) -> bool:
    return (one.weights_sha256, one.options) == (other.weights_sha256, other.options)


def _places(results: Results) -> dict[Key, list[int]]:
    places: dict[Key, list[int]] = {}
    for place, key in enumerate(results.scores[CELL].itertuples(index=False, name=None)):
        places.setdefault(key, []).append(place)
    return places


def scores_of(results: Results) -> dict[Key, pd.DataFrame]:
    """For each cell, a row per image and a column per metric that was asked for."""
    cells, scores = cells_of(results), {}
    known = results.scores.set_index("image").reindex(columns=list(METRICS)).astype(float)
    for key, places in _places(results).items():
        rows = known.iloc[places].sort_index()
        asked = cells[key].metrics if key in cells else []
        scores[key] = rows.loc[:, rows.columns.isin(asked) | rows.notna().any().to_numpy()]
    return scores


def miscounts(results: Results) -> Iterator[str]:
    """A sentence for each cell whose rows are not those that the provenance counts."""
    counted = {key: cell.images for key, cell in cells_of(results).items()}
    found = {key: len(places) for key, places in _places(results).items()}
    for key in counted | found:
        if counted.get(key, 0) != found.get(key, 0):
            yield (
                f"scores.csv has {found.get(key, 0)} rows for {name_of(key)}, "
                f"but provenance.json counts {counted.get(key, 0)}"
            )


def timing_keys(results: Results) -> list[tuple]:
    return list(results.timings[TIMING_KEY].itertuples(index=False, name=None))


def select(results: Results, cells: Collection[Key], timings: Collection[tuple]) -> Results:
    """Only these cells and timings, with their models."""
    models = {(key[0], key[2]) for key in [*cells, *timings]}
    provenance = Provenance(
        protocol=results.provenance.protocol,
        models=[model for model in results.provenance.models if (model.method, model.scale) in models],
        cells=[cell for key, cell in cells_of(results).items() if key in cells],
    )
    return Results(
        provenance,
        results.scores[results.scores.set_index(CELL).index.isin(list(cells))].reset_index(drop=True),
        results.timings.loc[[key in timings for key in timing_keys(results)]].reset_index(drop=True),
    )


def identical(scores: pd.DataFrame) -> pd.Series:
    """Which pictures equal their reference."""
    return scores["psnr"].eq(np.inf) if "psnr" in scores else pd.Series(False, index=scores.index)


def usable(scores: pd.DataFrame, metric: str) -> pd.Series:
    """The scores that a mean takes: those that are defined, of pictures that differ from their reference."""
    return scores[metric][np.isfinite(scores[metric]) & ~identical(scores)]


def deviations(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Absolute differences in the metrics that both have: infinite where only one side has a score."""
    one, other = one.align(other, join="inner", axis=1)
    one, other = one.align(other, join="outer", axis=0)
    same = one.eq(other) | (one.isna() & other.isna())
    return (one - other).abs().fillna(np.inf).mask(same, 0.0)


def beyond_repeatable(apart: pd.DataFrame) -> pd.DataFrame:
    return apart.gt([REPEATABLE.get(metric, METRICS[metric].tolerance) for metric in apart.columns], axis=1)
