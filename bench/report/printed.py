"""The papers' numbers, kept as text so that each shows the digits that were printed."""

import csv
from dataclasses import dataclass, field
from functools import cache

from bench.report.table import Source, Value
from bench.results import RECORD

_FOLDER = RECORD / "printed"


@dataclass
class Published:
    """One method's row in another paper."""

    title: str
    protocol: str
    source: str
    means: dict[tuple[str, int, str], Value] = field(default_factory=dict)
    """By data set, scale and metric."""


def _read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_FOLDER / name).read_text(encoding="utf-8").splitlines()))


@cache
def egan_table(number: int) -> dict[tuple[str, str, int, str], Value]:
    """Table 1, 3 or 4 by method, data set, scale and metric. A misprint's `number` is our reading of it."""
    table = {}
    for row in _read("egan_tables.csv"):
        if row["table"] == str(number):
            note = row["note"] + (f" We read it as {row['read_as']}." if row["read_as"] else "")
            scale = int(row["scale"] or 2)  # Table 1 states none.
            table[row["row"].lower(), row["dataset"], scale, row["metric"].lower()] = Value(
                row["value"],
                Source.PRINTED,
                (note,) if note else (),
                number=float(row["read_as"] or row["value"]),
            )
    return table


def dual_losses() -> dict[str, float]:
    """The dB that the dual-regression paper loses with each variant of its ablation."""
    return {row["variant"]: -float(row["delta_db"]) for row in _read("dual_ablation.csv")}


def dual_batches() -> list[int]:
    """The batch size in each of that paper's descriptions of its training."""
    return [int(row["batch"]) for row in _read("dual_recipes.csv")]


@cache
def published() -> list[Published]:
    methods: dict[str, Published] = {}
    for row in _read("published.csv"):
        method = methods.setdefault(row["method"], Published(row["method"], row["protocol"], row["source"]))
        for metric in ("psnr", "ssim"):
            if row[metric]:
                method.means[row["dataset"], int(row["scale"]), metric] = Value(row[metric], Source.PRINTED)
    egan = {key[1:]: Value(v.text, v.source) for key, v in egan_table(4).items() if key[0] == "egan"}
    return [*methods.values(), Published("EGAN", "unknown", "the EGAN paper's Table 4", egan)]
