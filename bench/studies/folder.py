"""A finished study's folder: `scores.csv`, `curves.csv` and `provenance.json`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ValidationError

from bench.errors import InputError
from bench.files import write_together
from bench.provenance import Cell, ModelInfo
from bench.results import SCORE_KEY, read_csv, to_csv
from bench.studies.definition import Study, first_fault

RUN = ["variant", "seed"]
CURVE_KEY = [*RUN, "step"]
VALIDATION = "val_psnr"


class Terms(BaseModel):
    """What may not change once a study has started."""

    study: Study
    sets: dict[str, str]
    """The name that each test set of the file has in the rows."""
    pictures: dict[str, str]
    """The SHA-256 of every set that is trained on or scored."""


class Run(BaseModel):
    """One variant at one seed. Its cost leaves out the run that it started from."""

    variant: str
    seed: int
    steps: int = 0
    flops: float = 0
    pixels: int = 0
    seconds: float = 0
    diverged: bool = False
    """It, or the run that it starts from, stopped being finite. It then has no scores."""
    losses: list[str] = []
    """Its columns in `curves.csv`, besides the validation PSNR."""
    model: ModelInfo | None = None
    cells: list[Cell] = []


class StudyProvenance(Terms):
    format: Literal[1] = 1
    protocol: str
    runs: list[Run]


@dataclass
class StudyResults:
    provenance: StudyProvenance
    scores: pd.DataFrame
    curves: pd.DataFrame
    """Each loss term and the validation PSNR. Steps go on from the run that a variant started from."""

    @property
    def study(self) -> Study:
        return self.provenance.study

    @property
    def flops(self) -> float:
        return sum(run.flops for run in self.provenance.runs)

    def runs(self, variant: str) -> list[Run]:
        return [run for run in self.provenance.runs if run.variant == variant]


def is_study(folder: Path) -> bool:
    return (folder / "curves.csv").is_file() and (folder / "provenance.json").is_file()


def save_study(results: StudyResults, folder: Path) -> None:
    write_together(
        {
            folder / "scores.csv": to_csv(results.scores),
            folder / "curves.csv": to_csv(results.curves),
            folder / "provenance.json": results.provenance.model_dump_json(indent=1) + "\n",
        }
    )


def load_study(folder: Path) -> StudyResults:
    path = folder / "provenance.json"
    try:
        provenance = StudyProvenance.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path}: {first_fault(error)}") from None
    study, runs, key = provenance.study, provenance.runs, [*RUN, *SCORE_KEY]
    if {(r.variant, r.seed) for r in runs} != {(v, seed) for v in study.variants for seed in study.seeds(v)}:
        raise InputError(f"{path}: its runs are not those that its study defines")
    scores = read_csv(folder / "scores.csv", [*key, *study.metrics], key)
    counted = Counter({(r.variant, r.seed, c.dataset): c.images for r in runs for c in r.cells})
    if Counter(scores[[*RUN, "dataset"]].itertuples(index=False, name=None)) != counted:
        raise InputError(f"{folder / 'scores.csv'}: its rows are not those that provenance.json counts")
    terms = [term for run in runs for term in run.losses]
    curves = read_csv(folder / "curves.csv", [*CURVE_KEY, VALIDATION, *dict.fromkeys(terms)], CURVE_KEY)
    return StudyResults(provenance, scores, curves)


def studies_under(folder: Path) -> list[StudyResults]:
    """The finished ones in a results folder's `studies/`."""
    return [load_study(path) for path in sorted(folder.glob("studies/*")) if is_study(path)]
