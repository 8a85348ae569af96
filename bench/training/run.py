"""A training run: its folder, its networks, and its stages one after another."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile

import torch
from torch import nn

from bench import distributed
from bench.catalog import CATALOG
from bench.console import say
from bench.data.datasets import VALIDATION_SET, Dataset, open_dataset, open_datasets
from bench.errors import InputError, UnavailableError
from bench.evaluation import Evaluation
from bench.files import exclusive
from bench.imaging.io import read_picture
from bench.inference.device import fastest_precision, find_device
from bench.inference.run import Runner
from bench.journal import Journal
from bench.loading import Model, check_scale, seeded
from bench.provenance import ModelInfo, Training, WeightsHeader
from bench.recipe import GENERATOR, Stage
from bench.training.checkpoint import LOG, Checkpoint, Progress, load_checkpoint
from bench.training.guard import refuse_test_picture
from bench.training.loop import Loop
from bench.training.patches import Sampler
from bench.training.pictures import Pictures
from bench.training.plan import Job, plan_stages, split_switches
from bench.training.replay import replayable
from bench.training.start import start, trainable
from bench.trust import trust
from bench.weights import RUN_WEIGHTS, write_weights

_NOT_THE_RUN = ("out", "init", "device", "precision", "validation", "validate_every", "save_every_s")


def _validation(job: Job, model: Model, device: torch.device) -> Callable[[], float] | None:
    try:
        dataset = open_dataset(job.validation)
    except UnavailableError as error:
        say(f"warning: training without validation, because {error}")
        return None
    if dataset.name != VALIDATION_SET:
        for path in dataset.files.values():
            refuse_test_picture(path, read_picture(path).pixels)

    def psnr() -> float:
        evaluation = Evaluation([Runner(model, device)], [dataset], metrics=["psnr"])
        return float(evaluation.run(Journal()).scores["psnr"].mean())

    return psnr


def _checkpoint(job: Job, identity: dict[str, object], fresh: Progress) -> Checkpoint:
    """The first rank's checkpoint, since machines need not share a disk, or a new one."""
    checkpoint = distributed.gather(load_checkpoint(job.out) if distributed.rank() == 0 else None)[0]
    if checkpoint is None:
        found = [path for path in [*job.out.glob("*.safetensors"), job.out / LOG] if path.exists()]
        if clashing := distributed.gather(found)[0]:
            raise InputError(f"{clashing[0]}: is not from this run; train into another folder")
        return Checkpoint(fresh)
    changed = [key for key, value in identity.items() if checkpoint.progress.job.get(key) != value]
    if job.precision not in (None, checkpoint.progress.precision):
        changed.append("precision")
    if changed:
        raise InputError(f"{job.out}: holds a run with another {changed[0]}; train into another folder")
    return checkpoint


def _prepare(stage: Stage, networks: dict[str, nn.Module], fixed: set[nn.Parameter]) -> None:
    for name, network in networks.items():
        network.train(name in stage.optimizers)
        for parameter in network.parameters():
            parameter.requires_grad_(name in stage.optimizers and parameter not in fixed)
    if stage.freeze_norm:
        for module in networks[GENERATOR].modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()


def _files(datasets: Sequence[Dataset]) -> list[Path]:
    return [path for dataset in datasets for path in dataset.files.values()]


def train(job: Job) -> Progress:
    """Run the job, or the rest of it. Each finished stage leaves weights that `sisr eval` takes."""
    source, device = trainable(job.method), find_device(job.device)
    method = source.method
    check_scale(source, job.scale)
    switches, settings = split_switches(method, job)
    stages, first = plan_stages(method, job, settings), start(source, job, switches)
    generator = first.network
    fixed = {parameter for parameter in generator.parameters() if not parameter.requires_grad}
    if len(fixed) == len(list(generator.parameters())):
        raise InputError(f"{job.method} has nothing to train")
    model = Model(method, generator, ModelInfo(method=source.name, scale=job.scale, title=method.title))
    runner = Runner(model, device)
    runner.check()
    for stage in stages:
        for build in stage.networks.values():
            seeded(build)  # A download that fails should do so now, not after pre-training.
    if source.reference not in CATALOG:
        trust(str(source.reference))
    paired, unpaired = open_datasets(job.data), open_datasets(job.unpaired)

    arguments = {key: value for key, value in asdict(job).items() if key not in _NOT_THE_RUN}
    arguments |= {"method": source.reference, "switches": switches | settings}
    arguments |= {"data": [d.name for d in paired], "unpaired": [d.name for d in unpaired]}
    arguments = json.loads(json.dumps(arguments))
    pictures = [dataset.sha256 for dataset in [*paired, *unpaired]]
    shapes = Journal.key([(name, tuple(x.shape)) for name, x in generator.state_dict().items()])
    identity = arguments | {"init": first.sha256, "set of pictures": pictures, "network": shapes}
    fresh = Progress(
        job=identity, precision=job.precision or fastest_precision(device), finished=first.history
    )
    with ExitStack() as stack:
        job.out.mkdir(parents=True, exist_ok=True)
        if distributed.rank() == 0:
            stack.enter_context(exclusive(job.out))
        checkpoint = _checkpoint(job, identity, fresh)
        state = checkpoint.progress
        if state.stage == len(stages):
            say(f"{job.out} is already finished.")
            return state
        if state.stage or state.step:
            say(f"Resuming '{stages[state.stage].name}' at step {state.step}.")

        # The system's own folder may be in RAM, and a buffer would hide a full disk until later.
        scratch = stack.enter_context(TemporaryFile(dir=job.out, buffering=0))
        extra = Pictures(_files(unpaired), scratch) if unpaired else None
        pairs = Pictures(_files(paired), scratch)
        sampler = Sampler(method, job.scale, pairs, extra, device, runner.layout, job.blur, job.noise)
        validate = _validation(job, model, device)
        loop = Loop(job.out, checkpoint, sampler, job.seed, validate, job.validate_every, job.save_every_s)
        checkpoint.restore_network(GENERATOR, generator)
        loop.save()
        for stage in stages[state.stage :]:
            networks = {GENERATOR: generator}
            for name, build in stage.networks.items():
                networks[name] = seeded(build, job.seed + 1)
                checkpoint.restore_network(name, networks[name])
            for network in networks.values():
                network.to(device, memory_format=runner.layout)  # type: ignore[call-overload]
            _prepare(stage, networks, fixed)
            loop.run(stage, networks, replayable(source.reference, networks.values()))
            record = Training(
                stage=stage.name,
                recipe=job.recipe,
                scale=job.scale,
                data=" + ".join(dataset.name for dataset in [*paired, *unpaired]),
                steps=stage.steps,
                batch=stage.batch,
                patch=stage.patch,
                flops=stage.steps * state.flops_per_step,
                seed=job.seed,
                precision=state.precision,
                optimizers={name: f"{spec.kind} {spec.rate:g}" for name, spec in stage.optimizers.items()},
                job=arguments,
            )
            state.finished.append(record)
            if GENERATOR in stage.optimizers and distributed.rank() == 0:
                header = WeightsHeader(
                    method=str(source.reference),
                    scale=job.scale,
                    options=first.options,
                    training=state.finished,
                )
                for name in (f"{stage.name}.safetensors", RUN_WEIGHTS):
                    write_weights(job.out / name, generator.state_dict(), header)
            state.stage, state.step = state.stage + 1, 0
            loop.save()
            cost = f"{stage.steps} steps, {record.flops / 1e15:.3g} PFLOP"
            say(f"{stage.name}: {cost}{loop.latest_validation()}")
    distributed.gather(None)  # No rank goes on to read the weights before they are written.
    return state
