"""Several results folders sorted into what may be compared: one sheet for each protocol."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

import pandas as pd

from bench.catalog import CATALOG
from bench.errors import InputError
from bench.metrics import METRICS
from bench.provenance import ModelInfo
from bench.report import rows
from bench.report.table import Source, counted
from bench.results import Results

STANDARD_SETS = {"Set5": 5, "Set14": 14, "BSD100": 100, "Urban100": 100}


class Pictures(NamedTuple):
    """What makes two test sets the same."""

    name: str
    sha256: str
    images: tuple[str, ...]


class Machine(NamedTuple):
    device: str
    precision: str
    threads: int

    @property
    def setting(self) -> str:
        return f"{self.precision}, {counted(self.threads, 'thread')}"

    def __str__(self) -> str:
        return f"{self.device} ({self.setting})"


@dataclass
class Scored:
    scores: pd.DataFrame
    source: Source


@dataclass
class Timed:
    row: Any
    """A row of `timings.csv`, as a named tuple."""
    source: Source


@dataclass(eq=False)
class Entrant:
    """One row of a comparison: a method with one set of weights, wherever its cells came from."""

    method: str
    folder: str
    label: str = ""
    has_namesake: bool = False
    models: dict[int, ModelInfo] = field(default_factory=dict)
    scored: dict[tuple[str, int], Scored] = field(default_factory=dict)
    timed: dict[tuple[str, int, Machine], Timed] = field(default_factory=dict)

    @property
    def ours(self) -> bool:
        return self.method in CATALOG

    def contradicts(self, other: "Entrant") -> bool:
        scales = self.models.keys() & other.models.keys()
        return not all(rows.same_weights(self.models[scale], other.models[scale]) for scale in scales) or any(
            rows.deviations(self.scored[cell].scores, other.scored[cell].scores).to_numpy().any()
            for cell in self.scored.keys() & other.scored.keys()
        )

    def absorb(self, other: "Entrant") -> None:
        self.models = other.models | self.models
        self.timed = other.timed | self.timed
        for cell, scored in other.scored.items():
            if (mine := self.scored.setdefault(cell, scored)) is not scored:
                mine.scores = mine.scores.combine_first(scored.scores)


@dataclass
class Sheet:
    protocol: str
    entrants: list[Entrant]
    set_notes: dict[str, str]
    """For each test set that had to be renamed, why."""

    @property
    def scales(self) -> list[int]:
        return sorted({scale for entrant in self.entrants for _, scale in entrant.scored})

    def sets(self, scale: int) -> list[str]:
        return in_order(name for entrant in self.entrants for name, at in entrant.scored if at == scale)

    def metrics(self, scale: int | None = None) -> list[str]:
        cells = (cell for entrant in self.entrants for cell in entrant.scored.items())
        asked = {
            metric for (_, at), scored in cells if scale in (None, at) for metric in scored.scores.columns
        }
        return [metric for metric in METRICS if metric in asked]


def in_order(sets: Iterable[str]) -> list[str]:
    """The standard sets as papers order them, then the others by name."""
    names = set(sets)
    return [name for name in STANDARD_SETS if name in names] + sorted(names - STANDARD_SETS.keys())


@dataclass
class _Folder:
    results: Results
    name: str
    source: Source

    def __post_init__(self) -> None:
        cells = rows.cells_of(self.results)
        self.scores = rows.scores_of(self.results)
        self.pictures = {
            key: Pictures(key[1], cells[key].dataset_sha256, tuple(scores.index))
            for key, scores in self.scores.items()
        }

    def entrants(self, set_names: dict[Pictures, str]) -> Iterable[Entrant]:
        found: dict[str, Entrant] = {}

        def entrant(method: str, scale: int) -> Entrant:
            one = found.setdefault(method, Entrant(method, self.name))
            one.models[scale] = rows.model_of(self.results, method, scale)
            return one

        names = {key: set_names[pictures] for key, pictures in self.pictures.items()}
        for key, scores in self.scores.items():
            entrant(key[0], key[2]).scored[names[key], key[2]] = Scored(scores, self.source)
        row: Any
        for row in self.results.timings.fillna({"image": ""}).itertuples():
            name = names.get((row.method, row.dataset, row.scale), row.dataset)
            machine = Machine(row.device, row.precision, row.threads)
            entrant(row.method, row.scale).timed[name, row.scale, machine] = Timed(row, self.source)
        return found.values()


def _name_sets(folders: Sequence[_Folder]) -> dict[Pictures, str]:
    """Of the sets that share a name, the most used keeps it. A standard name needs the standard count."""
    names: dict[Pictures, str] = {}
    for pictures, _ in Counter(p for folder in folders for p in folder.pictures.values()).most_common():
        name, count = pictures.name, len(pictures.images)
        if name in names.values() or STANDARD_SETS.get(name, count) != count:
            name += f" ({sha256(repr(tuple(pictures)).encode()).hexdigest()[:6]})"
        names[pictures] = name
    return names


def _label(entrants: Sequence[Entrant]) -> None:
    titles = [entrant.models[max(entrant.models)].title for entrant in entrants]
    for entrant, title in zip(entrants, titles, strict=True):
        entrant.has_namesake = sum(other.method == entrant.method for other in entrants) > 1
        shared = any(t == title and e.method != entrant.method for e, t in zip(entrants, titles, strict=True))
        extras = [entrant.method] * shared + [entrant.folder] * entrant.has_namesake
        entrant.label = f"{title} ({', '.join(extras)})" if extras else title


def _sheet(protocol: str, folders: Sequence[_Folder]) -> Sheet:
    set_names = _name_sets(folders)
    entrants: list[Entrant] = []
    for new in (entrant for folder in folders for entrant in folder.entrants(set_names)):
        if same := next((e for e in entrants if e.method == new.method and not e.contradicts(new)), None):
            same.absorb(new)
        else:
            entrants.append(new)
    entrants.sort(key=lambda e: list(CATALOG).index(e.method) if e.ours else len(CATALOG))
    _label(entrants)
    set_notes = {
        name: f"{name} holds {counted(len(pictures.images), 'picture')} and differs from "
        f"the other set called {pictures.name}, so the two are not compared."
        for pictures, name in set_names.items()
        if name != pictures.name
    }
    return Sheet(protocol, entrants, set_notes)


def _uncovered(recorded: Results, measured: Sequence[Results]) -> Results:
    above = [one for one in measured if one.provenance.protocol == recorded.provenance.protocol]
    cells = set(rows.cells_of(recorded)).difference(*map(rows.cells_of, above))
    return rows.select(
        recorded, cells, set(rows.timing_keys(recorded)).difference(*map(rows.timing_keys, above))
    )


def collect(recorded: Sequence[Results] = (), measured: Sequence[Results] = ()) -> list[Sheet]:
    """A cell or a timing of `measured` replaces the recorded one."""
    for results in [*recorded, *measured]:
        for problem in rows.miscounts(results):
            raise InputError(problem)
    folders = [
        _Folder(one, f"run {place}" if len(measured) > 1 else "this run", Source.MEASURED)
        for place, one in enumerate(measured, 1)
    ] + [
        _Folder(_uncovered(one, measured), f"results {place}", Source.RECORDED)
        for place, one in enumerate(recorded, 1)
    ]
    protocols = dict.fromkeys(results.provenance.protocol for results in [*recorded, *measured])
    return [_sheet(name, [f for f in folders if f.results.provenance.protocol == name]) for name in protocols]
