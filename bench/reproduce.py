"""The main job: measure afresh, check against the record, and write every table."""

from collections.abc import Sequence
from pathlib import Path

import torch

from bench import distributed, results, rows
from bench.catalog import CATALOG
from bench.check import Verdict, agree
from bench.console import say
from bench.crops import write_crops
from bench.data.datasets import SAMPLES, TEST_SETS, Dataset, open_dataset, open_datasets
from bench.errors import InputError, UnavailableError
from bench.evaluation import Evaluation
from bench.imaging.io import read_size
from bench.inference.device import find_device
from bench.inference.run import Runner
from bench.inference.timing import macs_per_pixel, state_cost, time_models
from bench.journal import Journal
from bench.loading import Source, find_method, has_weights, load_model
from bench.metrics import DEFAULT_METRICS
from bench.protocol import CLASSIC
from bench.report.document import write_report
from bench.report.rows import cells_of, name_of
from bench.results import RECORD, Results
from bench.training.repeat import attained, retrained

SCALES = (2, 3, 4)
TIMED_SCALE = 4


def _runners(sources: Sequence[Source], device: torch.device) -> list[Runner]:
    runners: list[Runner] = []
    offline = False
    for source in sources:
        for scale in SCALES:
            if scale in source.method.scales and has_weights(source, scale):
                try:
                    runners.append(Runner(load_model(source, scale), device))
                except UnavailableError as error:
                    if not offline:
                        say(f"{error}. Methods without their weights keep their recorded scores.")
                    offline = True
                    break
    return runners


def _evaluation_flops(runners: Sequence[Runner], datasets: Sequence[Dataset]) -> float:
    pixels = sum(h * w for dataset in datasets for h, w in map(read_size, dataset.files.values()))
    return sum(2 * macs_per_pixel(runner) * pixels / runner.scale**2 for runner in runners)


def reproduce(
    out: Path,
    *,
    full: bool = False,
    retrain: bool = False,
    methods: Sequence[str] = (),
    device: str | None = None,
    strict: bool = False,
    update_record: bool = False,
) -> Verdict:
    """Set5, or with `full` every cell. With no data and no network, the shipped models on `samples`.

    `strict` is for CI: nothing is timed, and a row that could not be checked is a failure.
    """
    where, record = find_device(device), results.load(RECORD)
    if unknown := [name for name in methods if name.lower() not in CATALOG]:
        raise InputError(f"--method {unknown[0]}: not in `sisr list`; score your own with `sisr eval`")
    if out.resolve() == RECORD.resolve() or (retrain and update_record):
        raise InputError(f"{RECORD}: only --update-record, without --retrain, may change the record")
    sources = [find_method(name) for name in dict.fromkeys(map(str.lower, methods or CATALOG))]
    try:
        datasets = open_datasets(TEST_SETS if full else TEST_SETS[:1])
    except UnavailableError as error:
        if strict or retrain:
            raise
        say(f"{error}.\nMeasuring the shipped models on '{SAMPLES}' instead; every other cell is recorded.")
        datasets = [open_dataset(SAMPLES)]
        sources = [source for source in sources if not source.downloads]
    runners = _runners(sources, where)
    if not runners:
        raise UnavailableError(f"nothing to measure: no weights for {', '.join(methods)}")
    state_cost(_evaluation_flops(runners, datasets), f"Scoring {len(runners)} models", where)

    if retrain:
        out = out / "retrained"  # Apart from the rows of the shipped weights.
        runners = retrained(runners, out / "training")
    models, timed = [r.model.info for r in runners], [r for r in runners if r.scale == TIMED_SCALE]
    if update_record:
        rows.check_joinable(RECORD, CLASSIC.name, models, datasets, DEFAULT_METRICS)

    def measure(journal: Journal) -> Results:
        measured = Evaluation(runners, datasets).run(journal)
        if distributed.rank() == 0:
            if timed and not strict:
                measured = results.overlay(measured, time_models(timed, datasets, journal))
            write_report([record], out, measured=measured)
            if not strict:
                write_crops(timed, datasets, out)
        return measured

    measured = rows.measure_into(out, CLASSIC.name, models, datasets, measure)
    if update_record:
        rows.store(measured, RECORD)
    # Retrained weights cannot equal the shipped ones; their means must be attained.
    verdict = attained(measured, record) if retrain else agree(measured, record)
    if strict:
        verdict = _complete(verdict, measured, record, [source.name for source in sources])
    say(f"Tables are in {out / 'README.md'}, and as LaTeX in {out / 'report.tex'}.")
    return verdict


def _complete(verdict: Verdict, measured: Results, record: Results, methods: Sequence[str]) -> Verdict:
    """Fail unless the cells measured are just the record's cells of these methods and sets."""
    now = set(cells_of(measured))
    sets = {dataset for _, dataset, _ in now}
    recorded = {key for key in cells_of(record) if key[0] in methods and key[1] in sets}
    if now == recorded:
        return verdict
    odd = ", ".join(map(name_of, sorted(now ^ recorded)))
    return Verdict(False, f"### Agreement with the record: failed\n\nOn one side only: {odd}.\n", 0)
