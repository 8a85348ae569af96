"""Scoring methods on data sets: image -> protocol -> method -> metrics -> rows."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench import crops, distributed, environment, rows
from bench.console import progress, say
from bench.data.datasets import Dataset, open_datasets
from bench.errors import about
from bench.imaging.io import read_picture, read_size
from bench.inference.device import device_name
from bench.inference.run import Runner, load_runners
from bench.journal import Journal
from bench.loading import MethodLike, find_methods
from bench.metrics import DEFAULT_METRICS, Scorer, Scores, metric_names
from bench.protocol import CLASSIC, Protocol, find_protocol
from bench.results import Results

SCORING_THREADS = 2
"""Metrics run beside the next image's inference; few are needed to keep up."""


@dataclass(frozen=True)
class Evaluation:
    runners: Sequence[Runner]
    datasets: Sequence[Dataset]
    protocol: Protocol = CLASSIC
    metrics: Sequence[str] = DEFAULT_METRICS

    def run(self, journal: Journal) -> Results:
        """Score what the journal lacks, sharing the images among the ranks."""
        journal.share()
        work = [
            (dataset, image, missing)
            for dataset in self.datasets
            for image in dataset.files
            if (missing := [r for r in self.runners if self._key(r, dataset, image) not in journal.entries])
        ]
        total = len(self.runners) * sum(len(dataset.files) for dataset in self.datasets)
        if done := total - sum(len(missing) for *_, missing in work):
            say(f"Resuming: {done} of {total} rows are already measured.")
        for dataset, image, _ in work:
            read_size(dataset.files[image])  # A bad file should stop the run now, not in an hour.
        self._measure(work[distributed.rank() :: distributed.size()], journal)
        journal.share()
        cells = (
            (
                runner.model.info,
                dataset,
                {i: journal.entries[self._key(runner, dataset, i)] for i in dataset.files},
            )
            for runner, dataset in product(self.runners, self.datasets)
        )
        where = environment.describe(device_name(self.runners[0].device), self.runners[0].precision)
        return rows.collect(self.protocol.name, cells, self.metrics, where)

    def _key(self, runner: Runner, dataset: Dataset, image: str) -> str:
        return Journal.key(runner.model.identity, self.protocol, tuple(self.metrics), dataset.sha256, image)

    def _measure(self, work: Sequence[tuple[Dataset, str, list[Runner]]], journal: Journal) -> None:
        pending: deque[tuple[str, str, Future[Scores]]] = deque()
        total = sum(len(runners) for *_, runners in work)
        with progress("Scoring", total) as advance, ThreadPoolExecutor(SCORING_THREADS) as pool:

            def settle(keep: int) -> None:
                while len(pending) > keep or (pending and pending[0][2].done()):
                    key, label, future = pending.popleft()
                    rows.warn_about(future.result(), label)
                    journal.add(key, future.result().values)
                    advance(label)

            for dataset, image, runners in work:
                picture = read_picture(dataset.files[image]).levels
                for scale in dict.fromkeys(runner.scale for runner in runners):
                    with about(dataset.files[image]):
                        hr = self.protocol.crop(picture, scale)
                        scorer = Scorer(self.protocol.plane(hr, scale))
                        inputs: dict[str, np.ndarray] = {}
                        for runner in (runner for runner in runners if runner.scale == scale):
                            if (color := runner.method.color) not in inputs:
                                inputs[color] = self.protocol.shrink(hr, scale, color)
                            plane = self.protocol.plane(runner(inputs[color], self.protocol), scale)
                            label = f"{runner.model.info.method} x{scale} {dataset.name}/{image}"
                            future = pool.submit(scorer.score, plane, self.metrics)
                            pending.append((self._key(runner, dataset, image), label, future))
                            settle(keep=SCORING_THREADS)
            settle(keep=0)


def _many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def measure(
    methods: Sequence[MethodLike],
    data: Sequence[str | Path],
    scales: Sequence[int],
    protocol: str,
    metrics: Sequence[str],
    weights: Path | None,
    device: str | None,
    out: Path | None,
) -> Results:
    convention, names = find_protocol(protocol), metric_names(metrics or DEFAULT_METRICS)
    runners, datasets = load_runners(find_methods(methods, weights), scales, device), open_datasets(data)
    models = [runner.model.info for runner in runners]

    def run(journal: Journal) -> Results:
        measured = Evaluation(runners, datasets, convention, names).run(journal)
        if out:
            crops.keep(runners, datasets, convention, out)
        return measured

    return rows.measure_into(out, convention.name, models, datasets, run, names)


def evaluate(
    method: MethodLike | Sequence[MethodLike],
    data: str | Path | Sequence[str | Path] = "Set5",
    scale: int | Sequence[int] = (),
    *,
    protocol: str = "classic",
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    weights: str | Path | None = None,
    device: str | None = None,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """One row per method, data set, scale and image. With `out`, the run resumes and is stored there.

    A bare `nn.Module` takes RGB on 0..1, shaped N×3×H×W; it is copied, and left as it was.
    """
    checkpoint, folder = (Path(path) if path else None for path in (weights, out))
    return measure(
        _many(method), _many(data), _many(scale), protocol, _many(metrics), checkpoint, device, folder
    ).scores
