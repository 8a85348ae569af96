"""Training the shipped models again, by replaying the runs that their weights' headers list."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from bench.check import Verdict, check
from bench.inference.run import Runner
from bench.inference.timing import state_cost
from bench.journal import Journal
from bench.loading import find_method, load_model
from bench.provenance import Training
from bench.report.rows import ATTAINED, cells_of, select
from bench.results import Results
from bench.training.plan import Job
from bench.training.run import train


def _replay(history: Sequence[Training], folder: Path) -> tuple[list[tuple[Job, float]], Path]:
    """The runs behind some weights with their FLOPs, and where the weights will be."""
    jobs: list[tuple[Job, float]] = []
    weights: Path | None = None
    for arguments, group in groupby(history, lambda stage: stage.job):
        stages = list(group)
        # Models that start from the same run name it alike, so it is trained once.
        name = Journal.key(arguments, weights and weights.relative_to(folder).as_posix())[:8]
        out = folder / f"{arguments['method']}-x{arguments['scale']}-{name}"
        job = Job(**arguments, out=out, init=str(weights) if weights else None)
        jobs.append((job, sum(stage.flops for stage in stages)))
        weights = out / f"{stages[-1].stage}.safetensors"
    assert weights is not None
    return jobs, weights


def retrained(runners: Sequence[Runner], folder: Path) -> list[Runner]:
    """These runners, with each of our own models replaced by one trained now. Runs resume in `folder`."""
    plans = {r: _replay(r.model.info.training, folder) for r in runners if r.model.info.training}
    jobs = {job.out: (job, flops) for runs, _ in plans.values() for job, flops in runs}
    state_cost(sum(flops for _, flops in jobs.values()), f"Training {len(jobs)} runs", runners[0].device)
    for job, _ in jobs.values():
        train(replace(job, device=str(runners[0].device)))

    def reloaded(runner: Runner) -> Runner:
        source = replace(find_method(runner.model.info.method), file=plans[runner][1])
        return Runner(load_model(source, runner.scale), runner.device)

    return [reloaded(runner) if runner in plans else runner for runner in runners]


def attained(measured: Results, record: Results) -> Verdict:
    return check(measured, select(record, cells_of(measured), []), ATTAINED)
