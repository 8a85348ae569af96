"""The main job: measure afresh, check against the record, and write every table."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import torch

from bench import distributed, results, rows
from bench.catalog import CATALOG
from bench.check import Verdict, agree
from bench.console import say
from bench.data.datasets import SAMPLES, TEST_SETS, Dataset, open_dataset, open_datasets
from bench.errors import UnavailableError
from bench.evaluation import Evaluation
from bench.imaging.io import read_size
from bench.inference.device import find_device
from bench.inference.run import Runner
from bench.inference.timing import macs_per_pixel, seconds, time_models
from bench.journal import resumable
from bench.loading import Source, find_method, has_weights, load_model
from bench.report import write_report
from bench.results import RECORD, Results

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


def _gflops(device: torch.device) -> float:
    x, kernel = torch.ones(1, 64, 256, 256, device=device), torch.ones(64, 64, 3, 3, device=device)
    x = x.contiguous(memory_format=torch.channels_last)
    best = min(seconds(lambda: torch.conv2d(x, kernel, padding=1), device) for _ in range(3))
    return 2 * kernel.numel() * 256**2 / best / 1e9


def state_cost(flops: float, what: str, device: torch.device) -> None:
    rate = _gflops(device) * distributed.size()
    minutes = flops / rate / 1e9 / 60
    span = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(1, round(minutes))} min"
    say(f"{what}: {flops / 1e15:.2f} PFLOP, about {span} at this machine's {rate:.0f} GFLOP/s in float32.")


def _evaluation_flops(runners: Sequence[Runner], datasets: Sequence[Dataset]) -> float:
    pixels = sum(h * w for dataset in datasets for h, w in map(read_size, dataset.files.values()))
    return sum(2 * macs_per_pixel(runner) * pixels / runner.scale**2 for runner in runners)


def reproduce(
    out: Path,
    *,
    full: bool = False,
    methods: Sequence[str] = (),
    device: str | None = None,
    update_record: bool = False,
) -> Verdict:
    """Set5, or with `full` every cell. With no data and no network, the shipped models on `samples`."""
    where = find_device(device)
    sources = [find_method(name) for name in methods or CATALOG]
    try:
        datasets = open_datasets(TEST_SETS if full else TEST_SETS[:1])
    except UnavailableError as error:
        say(f"{error}.\nMeasuring the shipped models on '{SAMPLES}' instead; every other cell is recorded.")
        datasets = [open_dataset(SAMPLES)]
        sources = [source for source in sources if not source.downloads]
    runners = _runners(sources, where)
    if not runners:
        raise UnavailableError(f"nothing to measure: no weights for {', '.join(methods)}")
    state_cost(_evaluation_flops(runners, datasets), f"Scoring {len(runners)} models", where)

    record = results.load(RECORD)
    with resumable(out, ("reproduce", full)) as journal:
        rows.existing(out, record.provenance.protocol)
        parts = [Evaluation(runners, datasets).run(journal)]
        verdict = agree(parts[0], record)
        if distributed.rank() != 0:
            return verdict
        if full:
            parts.append(time_models([r for r in runners if r.scale == TIMED_SCALE], datasets, journal))
        measured: Results = reduce(results.overlay, parts)
        results.save(measured, out)
        write_report([record], out, measured=measured)
        if update_record:
            rows.store(measured, RECORD)
    say(f"Tables are in {out / 'README.md'}, and as LaTeX in {out / 'report.tex'}.")
    return verdict
