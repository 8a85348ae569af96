"""Running a study: train and score each variant at each seed, and go on from wherever it stopped."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd

from bench import distributed
from bench.console import say
from bench.data.datasets import TRAINING_SETS, VALIDATION_SET, Dataset, open_dataset, open_datasets
from bench.errors import DivergedError, InputError
from bench.evaluation import Evaluation
from bench.files import exclusive, write_atomically
from bench.inference.run import load_runners
from bench.journal import Journal
from bench.loading import find_method
from bench.protocol import CLASSIC
from bench.results import RECORD, SCORE_KEY
from bench.studies.definition import Study
from bench.studies.degraded import protocol_of, write_degraded
from bench.studies.folder import (
    CURVE_KEY,
    RUN,
    VALIDATION,
    Run,
    StudyProvenance,
    StudyResults,
    Terms,
    is_study,
    load_study,
    save_study,
)
from bench.studies.plan import Planned
from bench.training.checkpoint import Progress, load_checkpoint
from bench.training.run import train

DEFAULT_OUT = Path("runs/studies")

Outcome = dict[str, Any]
"""A finished run as JSON: its `run`, and its rows of `scores` and `curves`."""


def _terms(study: Study) -> Terms:
    """Opens every set, so that a missing one stops the study now and not in an hour."""
    sources = list(study.test)
    for variant in (variant for variant in study.variants.values() if variant.steps != 0):
        sources += [*(variant.data or TRAINING_SETS), *(variant.unpaired or ())]
        sources.append(variant.validation or VALIDATION_SET)
    sets = {source: open_dataset(source) for source in dict.fromkeys(sources)}
    return Terms(
        study=study,
        sets={source: sets[source].name for source in study.test},
        pictures={source: dataset.sha256 for source, dataset in sets.items()},
    )


def _changes(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _changes(old.get(name), new.get(name), f"{key}.{name}")
    elif old != new:
        yield key.removeprefix(".").removeprefix("study.")


def _refuse_changes(path: Path, terms: Terms) -> None:
    """Seeds or comparisons that are chosen after a look at the results would void the statistics."""
    try:
        old = json.loads(path.read_bytes())
        started = {key: old[key] for key in Terms.model_fields}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: is not a study's, and would be overwritten") from None
    for key in _changes(started, terms.model_dump(mode="json")):
        raise InputError(f"{path}: this study was started with another {key}; run it in another folder")


def _curve(progress: Progress, own_stages: int) -> list[dict[str, Any]]:
    ends = list(accumulate(stage.steps for stage in progress.finished))
    starts = iter([0, *ends][len(ends) - own_stages :])
    offsets = {stage: next(starts) for stage in dict.fromkeys(row["stage"] for row in progress.log)}
    return [
        {key: float(f"{value:.6g}") for key, value in row.items() if key not in ("stage", "seconds")}
        | {"step": offsets[row["stage"]] + int(row["step"])}
        for row in progress.log
    ]


@dataclass(frozen=True)
class _Worker:
    study: Study
    planned: Mapping[str, Planned]
    datasets: Sequence[Dataset]
    work: Path
    device: str | None

    def _folder(self, name: str, seed: int) -> Path:
        return self.work / f"{name}-seed{seed}"

    def outcome(self, name: str, seed: int) -> Outcome:
        path = self._folder(name, seed) / "outcome.json"
        if not path.exists():
            say(f"{self.study.name}: {name}, seed {seed}")
            run, after = Run(variant=name, seed=seed), self.study.variants[name].after
            run.diverged = after is not None and self.outcome(after, seed)["run"]["diverged"]
            curves = [] if run.diverged else self._train(run)
            logged = dict.fromkeys(key for row in curves for key in row)
            run.losses = [key for key in logged if key not in ("step", VALIDATION)]
            scores = [] if run.diverged else self._score(run)
            write_atomically(path, json.dumps({"run": run.model_dump(), "scores": scores, "curves": curves}))
        return json.loads(path.read_bytes())

    def _train(self, run: Run) -> list[dict[str, Any]]:
        variant, planned = self.study.variants[run.variant], self.planned[run.variant]
        if planned.job is None:
            return []
        out = self._folder(run.variant, run.seed)
        init = str(self._folder(variant.after, run.seed).resolve()) if variant.after else None
        job = replace(planned.job, out=out, seed=run.seed, init=init, device=self.device)
        if variant.degrade:
            protocol, whole = protocol_of(variant.degrade), open_datasets(job.unpaired)
            job = replace(job, unpaired=[str(write_degraded(one, protocol, job.scale, out)) for one in whole])
        try:
            progress = train(job)
        except DivergedError:
            say(f"warning: {run.variant} diverged at seed {run.seed}, and is recorded so.")
            checkpoint = load_checkpoint(out)
            assert checkpoint is not None
            run.diverged, progress = True, checkpoint.progress
        own = progress.finished[len(progress.finished) - progress.stage :]
        run.steps = sum(stage.steps for stage in own) + progress.step
        run.flops = sum(stage.flops for stage in own) + progress.step * progress.flops_per_step
        run.seconds, run.pixels = progress.seconds, 0 if run.diverged else planned.pixels
        return _curve(progress, len(own))

    def _score(self, run: Run) -> list[dict[Any, Any]]:
        variant = self.study.variants[run.variant]
        trained = run.variant if variant.steps != 0 else variant.after
        source = find_method(self._folder(trained, run.seed) if trained else variant.method)
        runners = load_runners([replace(source, name=variant.method)], [variant.scale], self.device)
        evaluation = Evaluation(runners, self.datasets, protocol_of(variant.degrade), self.study.metrics)
        results = evaluation.run(Journal(self._folder(run.variant, run.seed) / "scored"))
        run.model, run.cells = results.provenance.models[0], results.provenance.cells
        return results.scores.to_dict("records")


def _share(study: Study) -> list[tuple[str, int]]:
    """This rank's runs. One stays with the run that it starts from, since machines need not share a disk."""
    roots: dict[str, str] = {}
    chains: dict[tuple[str, int], list[tuple[str, int]]] = {}
    for name, variant in study.variants.items():
        roots[name] = roots[variant.after] if variant.after else name
        for seed in study.seeds(name):
            chains.setdefault((roots[name], seed), []).append((name, seed))
    return [run for chain in list(chains.values())[distributed.rank() :: distributed.size()] for run in chain]


def _collected(terms: Terms, outcomes: Mapping[tuple[str, int], Outcome]) -> StudyResults:
    study = terms.study
    keys = [(name, seed) for name in study.variants for seed in study.seeds(name)]

    def frame(part: str, first: list[str]) -> pd.DataFrame:
        rows = [{"variant": key[0], "seed": key[1], **row} for key in keys for row in outcomes[key][part]]
        return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *(c for row in rows for c in row)])))

    runs = [Run(**outcomes[key]["run"]) for key in keys]
    return StudyResults(
        StudyProvenance(**dict(terms), protocol=CLASSIC.name, runs=runs),
        frame("scores", [*RUN, *SCORE_KEY, *study.metrics]),
        frame("curves", [*CURVE_KEY, VALIDATION]),
    )


def run_study(study: Study, planned: Mapping[str, Planned], out: Path, device: str | None) -> StudyResults:
    terms, first = _terms(study), distributed.rank() == 0
    # The record goes into the wheel whole, so it must hold no checkpoints.
    work = (DEFAULT_OUT / study.name if out.resolve().is_relative_to(RECORD.resolve()) else out) / "work"
    started = work / "study.json"
    marks = [path for path in (out / "provenance.json", started) if path.exists()]
    for path in marks:
        _refuse_changes(path, terms)
    for path in (out / "scores.csv", out / "curves.csv", work / ".gitignore"):
        if path.exists() and not marks:
            raise InputError(f"{path}: is not from this study, and would be overwritten")
    if finished := distributed.gather(load_study(out) if first and is_study(out) else None)[0]:
        say(f"{out} is already finished.")
        return finished
    worker = _Worker(study, planned, open_datasets(study.test), work, device)
    with exclusive(work) if first else nullcontext():
        write_atomically(started, terms.model_dump_json(indent=1))
        write_atomically(work / ".gitignore", "*\n")
        mine = _share(study)
        with distributed.alone():
            done = {key: worker.outcome(*key) for key in mine}
        results = _collected(
            terms, {key: one for some in distributed.gather(done) for key, one in some.items()}
        )
        if first:
            save_study(results, out)
    return results
