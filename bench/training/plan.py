"""From what the user asked for to the network's options and the stages to run."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from bench import distributed
from bench.data.datasets import TRAINING_SETS, VALIDATION_SET
from bench.errors import InputError
from bench.method import Method
from bench.recipe import GENERATOR, Stage, fast_stage

PLAIN_STEPS = 5_000
"""For a network that brings no recipe."""


@dataclass(frozen=True)
class Job:
    """The arguments of `sisr train`."""

    method: str
    scale: int
    out: Path
    data: Sequence[str] = TRAINING_SETS
    unpaired: Sequence[str] = ()
    recipe: str = "fast"
    stages: Sequence[str] = ()
    steps: int | None = None
    batch: int | None = None
    patch: int | None = None
    rate: float | None = None
    optimizer: Literal["adam", "sgd", "muon"] | None = None
    augment: bool = True
    blur: float | None = None
    noise: float | None = None
    switches: Mapping[str, object] = field(default_factory=dict)
    init: str | None = None
    seed: int = 0
    precision: str | None = None
    device: str | None = None
    validation: str = VALIDATION_SET
    validate_every: int | None = None
    save_every_s: float = 60


def _switches(function: Callable[..., object]) -> dict[str, Any]:
    """A builder's or recipe's keyword arguments after the scale, with their types."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
    return {p.name: Any if p.annotation is p.empty else p.annotation for p in parameters}


def _typed(name: str, value: object, kind: Any) -> object:
    if get_origin(kind) is Literal:
        value = {str(choice): choice for choice in get_args(kind)}.get(str(value), value)
    elif isinstance(value, str) and get_origin(kind) is not None and value.startswith("["):
        value = [item.strip() for item in value.strip("[]").split(",")]
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"--set {name}={value}: {error.errors()[0]['msg']}") from None


def split_switches(method: Method, job: Job) -> tuple[dict[str, object], dict[str, object]]:
    """The switches that belong to the network, and those of the recipe."""
    owners = (_switches(method.build), _switches(_recipe(method, job)))
    for name in job.switches:
        if not any(name in owner for owner in owners):
            known = ", ".join(name for owner in owners for name in owner) or "none"
            raise InputError(f"{job.method} has no switch '{name}'; it has {known}")
    network, recipe = (
        {name: _typed(name, value, owner[name]) for name, value in job.switches.items() if name in owner}
        for owner in owners
    )
    return network, recipe


def _recipe(method: Method, job: Job) -> Callable[..., Sequence[Stage]]:
    recipes = method.recipes or {"fast": lambda scale: [fast_stage(PLAIN_STEPS)]}
    if job.recipe not in recipes:
        raise InputError(f"{job.method} has no recipe '{job.recipe}'; it has {', '.join(recipes)}")
    return recipes[job.recipe]


def plan_stages(method: Method, job: Job, settings: Mapping[str, object]) -> list[Stage]:
    """The chosen stages, with `job.steps` shared among them in the recipe's proportions."""
    stages = list(_recipe(method, job)(job.scale, **settings))
    names = [stage.name for stage in stages]
    if unknown := [name for name in job.stages if name not in names]:
        raise InputError(f"{job.method} has no stage '{unknown[0]}'; it has {', '.join(names)}")
    if job.stages:
        stages = [stage for stage in stages if stage.name in job.stages]
    else:
        stages = [stage for stage in stages if job.unpaired or not stage.unpaired]
    if bool(job.unpaired) != any(stage.unpaired for stage in stages):
        raise InputError(f"{job.method}: --unpaired pictures and an adaptation stage need each other")
    if job.steps:
        total = sum(stage.steps for stage in stages)
        later = [job.steps * stage.steps // total for stage in stages[1:]]
        counts = [job.steps - sum(later), *later]
        stages = [replace(stage, steps=count) for stage, count in zip(stages, counts, strict=True) if count]
    if not any(GENERATOR in stage.optimizers for stage in stages):
        raise InputError(f"{job.method}: no stage that was chosen trains the network itself")
    return [_adjusted(stage, job) for stage in stages]


def _adjusted(stage: Stage, job: Job) -> Stage:
    optimizers = dict(stage.optimizers)
    if own := optimizers.get(GENERATOR):
        if job.optimizer not in (None, own.kind):
            own = replace(own, kind=job.optimizer, weight_decay=0.0)  # Each kind decays in its own way.
        optimizers[GENERATOR] = replace(own, rate=own.rate if job.rate is None else job.rate)
    batch, patch = job.batch or stage.batch, job.patch or stage.patch
    if min(batch, stage.unpaired or batch) < distributed.size():
        raise InputError(
            f"stage '{stage.name}' has too few patches for {distributed.size()} ranks; raise --batch"
        )
    return replace(
        stage, optimizers=optimizers, batch=batch, patch=patch, augment=stage.augment and job.augment
    )
