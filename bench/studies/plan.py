"""From a study's variants to training jobs, checked against the methods and costed before any runs."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from bench import distributed
from bench.errors import InputError, about
from bench.loading import check_scale, find_method, seeded
from bench.method import Method
from bench.metrics import METRICS
from bench.recipe import GENERATOR, Batch, Stage
from bench.studies.definition import Setup, Study
from bench.training.plan import Job, plan_stages, split_switches
from bench.training.start import trainable

_PROBE = 2
"""Patches. Batch norm needs two, and a step's FLOPs are all but proportional to their number."""


@dataclass(frozen=True)
class Planned:
    """One run of a variant. Its job lacks only the seed, the folder and the start."""

    job: Job | None = None
    flops: float = 0
    pixels: int = 0
    """HR pixels in all its paired patches."""


def _step_flops(method: Method, scale: int, generator: nn.Module, stages: list[Stage]) -> dict[str, float]:
    """By stage, counted on a few patches as the training loop counts them."""
    networks, counted = {GENERATOR: generator}, {}

    def patches(side: int) -> torch.Tensor:
        return torch.full((_PROBE, 1 if method.color == "y" else 3, side, side), 0.5)

    def count(stage: Stage, unpaired: bool) -> float:
        lr = patches(stage.patch * (scale if method.input == "bicubic" else 1))
        batch = Batch(lr, patches(stage.patch * scale), patches(stage.patch) if unpaired else None)
        with FlopCounterMode(display=False) as counter:
            torch.stack(list(stage.objective(networks, batch).values())).sum().backward()
        return counter.get_total_flops() / _PROBE

    for stage in stages:
        networks |= {name: seeded(build) for name, build in stage.networks.items()}
        for name, network in networks.items():
            network.requires_grad_(name in stage.optimizers)
        paired = count(stage, False)
        extra = count(stage, True) - paired if stage.unpaired else 0
        counted[stage.name] = stage.batch * paired + stage.unpaired * extra
    return counted


def _planned(variant: Setup, costed: bool) -> Planned:
    if variant.steps == 0:
        check_scale(find_method(variant.method), variant.scale)
        return Planned()
    given = variant.model_dump(include={field.name for field in fields(Job)}, exclude_none=True)
    job, source = Job(**given, out=Path()), trainable(variant.method)
    check_scale(source, job.scale)
    method = source.method
    switches, settings = split_switches(method, job)
    generator = seeded(lambda: method.build(job.scale, **{**method.options, **switches}))
    if not list(generator.parameters()):
        raise InputError(f"{job.method} has nothing to train; give it steps = 0")
    stages = plan_stages(method, job, settings)
    if not costed:
        return Planned(job)
    step = _step_flops(method, job.scale, generator, stages)
    if variant.flops:
        mean = sum(stage.steps * step[stage.name] for stage in stages) / sum(stage.steps for stage in stages)
        if not 0 < mean <= variant.flops:
            raise InputError(f"flops = {variant.flops:g} buys no step, which costs {mean:.3g}")
        job = replace(job, steps=round(variant.flops / mean))
        stages = plan_stages(method, job, settings)
    return Planned(
        job,
        sum(stage.steps * step[stage.name] for stage in stages),
        sum(stage.steps * stage.batch * (stage.patch * job.scale) ** 2 for stage in stages),
    )


def plan(study: Study, costed: bool = True) -> dict[str, Planned]:
    """By variant. Without `costed` no network is run, and a budget in FLOPs is not turned into steps."""
    if unknown := [name for name in study.metrics if name not in METRICS]:
        raise InputError(f"metrics: unknown metric '{unknown[0]}'; choose from {', '.join(METRICS)}")
    planned = {}
    for name, variant in study.variants.items():
        with about(f"variants.{name}"), distributed.alone():
            planned[name] = _planned(variant, costed)
    return planned
