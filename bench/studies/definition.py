"""A study file: what to train, on which seeds, and which comparisons decide which claims."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from bench.errors import InputError, about
from bench.studies import SHIPPED, shipped

CURVE = "curve"
"""As a comparison's metric: the mean of the validation PSNRs, which is higher for a run that rises sooner."""

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)]
VariantName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
"""It names a folder."""


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Degradation(_Table):
    """Eq. 4 of the dual-regression paper: a blur's σ in HR pixels, and the noise's on 0..255."""

    blur: NonNegativeFloat = 0
    noise: NonNegativeFloat = 0


class Setup(_Table):
    """One variant, or a layer of one. A key that `sisr train` also has means the same."""

    method: str = ""
    scale: PositiveInt = 4
    seeds: Seeds | None = None
    steps: NonNegativeInt | None = None
    """With 0 nothing is trained, and the weights that the variant starts from are scored."""
    flops: PositiveFloat | None = None
    after: str | None = None
    """An earlier variant, whose run of the same seed this one starts from."""
    degrade: Degradation | None = None
    """How the test sets' LR pictures and the unpaired pictures are made."""
    switches: dict[str, bool | int | float | str | list[int | float | str]] = {}
    data: Annotated[Names, Field(min_length=1)] | None = None
    unpaired: Names | None = None
    recipe: str | None = None
    stages: Names | None = None
    batch: PositiveInt | None = None
    patch: Annotated[int, Field(ge=4)] | None = None
    rate: PositiveFloat | None = None
    optimizer: Literal["adam", "sgd", "muon"] | None = None
    augment: bool | None = None
    blur: Annotated[float, Field(ge=0, le=5)] | None = None
    noise: NonNegativeFloat | None = None
    precision: Literal["float32", "bfloat16"] | None = None
    validation: str | None = None
    validate_every: PositiveInt | None = None

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.steps is not None and self.flops is not None:
            raise ValueError("give steps or flops, not both")
        return self


class Comparison(_Table):
    """The claim that `better` scores better than `worse`. A side that lists several variants is their sum."""

    better: Annotated[Names, Field(min_length=1)]
    worse: Names
    claims: Names = []
    metric: str = "psnr"
    sets: Names = []
    """All the test sets, if none is named."""
    by: dict[str, float] = {}
    """The claimed gain, by test set."""


class _Common(_Table):
    title: str = ""
    notes: Names = []
    test: Annotated[Names, Field(min_length=1)]
    metrics: Annotated[Names, Field(min_length=1)] = ["psnr", "ssim"]
    compare: list[Comparison] = []


class _Full(Setup):
    variants: dict[VariantName, Setup] = {}


class _File(_Common, Setup):
    variants: Annotated[dict[VariantName, Setup], Field(min_length=1)]
    full: _Full | None = None


class Study(_Common):
    """A file's study at one of its two sizes, with every variant spelt out."""

    name: str
    full: bool
    variants: dict[str, Setup]

    def seeds(self, variant: str) -> list[int]:
        return self.variants[variant].seeds or []


def find_study(name: str) -> Path:
    if name.lower() in shipped():
        return SHIPPED / f"{name.lower()}.toml"
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"{name}: no such file or shipped study ({', '.join(shipped())})")
    return path


def first_fault(error: ValidationError) -> str:
    """A misspelt key also shows as a missing one, so it goes first."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    known = {name for table in (_File, Comparison, Degradation) for name in table.model_fields}
    guesses = get_close_matches(str(fault["loc"][-1]), sorted(known - {fault["loc"][-1]}), 1)
    return f"unknown key '{key}'" + "".join(f"; did you mean {guess}?" for guess in guesses)


def _layered(*layers: Setup | None) -> Setup:
    """Later layers win. Switches merge, and a budget of either kind replaces the earlier one."""
    merged: dict[str, Any] = {"switches": {}}
    for layer in filter(None, layers):
        given = layer.model_dump(include=set(Setup.model_fields), exclude_unset=True)
        if given.keys() & {"steps", "flops"}:
            merged |= {"steps": None, "flops": None}
        merged |= given | {"switches": merged["switches"] | layer.switches}
    return Setup(**merged)


def _known(names: list[str], known: list[str], what: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"'{unknown[0]}' is not among the {what} ({', '.join(known) or 'none'})")


def _check_variant(variant: Setup, earlier: Mapping[str, Setup]) -> None:
    budget = variant.steps is not None or variant.flops
    for key, given in {"method": variant.method, "seeds": variant.seeds, "steps or flops": budget}.items():
        if not given:
            raise InputError(f"needs {key}")
    seeds = variant.seeds or []
    if len(set(seeds)) < len(seeds):
        raise InputError("seeds: one is listed twice")
    if variant.after is not None:
        _known(
            [variant.after],
            [name for name in earlier if earlier[name].steps != 0],
            "earlier trained variants",
        )
        if not set(seeds) <= set(earlier[variant.after].seeds or ()):
            raise InputError(f"has a seed that '{variant.after}' lacks")


def _check_comparison(one: Comparison, study: Study) -> None:
    names = [*one.better, *one.worse]
    _known(names, list(study.variants), "variants")
    _known([one.metric], [*study.metrics, CURVE], "metrics")
    _known(one.sets, study.test, "test sets")
    _known(list(one.by), [] if one.metric == CURVE else one.sets or study.test, "sets compared")
    if len(one.better) != len(one.worse) or len(set(names)) < len(names):
        raise InputError("better and worse must name as many variants as each other, and none twice")
    if len({frozenset(study.seeds(name)) for name in names}) > 1:
        raise InputError("its variants must have the same seeds")
    if one.metric == CURVE and any(study.variants[name].steps == 0 for name in names):
        raise InputError("an untrained variant has no curve")


def read_study(path: Path, full: bool = False) -> Study:
    """Checks all that can be checked without the methods themselves."""
    with about(path):
        try:
            file = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            raise InputError(first_fault(error)) from None
        except ValueError as error:
            raise InputError(f"not TOML in UTF-8: {error}") from None
        if full and file.full is None:
            raise InputError("has no [full] table, which --full needs")
        with about("full.variants"):
            _known(list(file.full.variants if file.full else ()), list(file.variants), "variants")
        larger = file.full if full else None
        variants: dict[str, Setup] = {}
        for name, own in file.variants.items():
            variant = _layered(file, larger, own, larger.variants.get(name) if larger else None)
            with about(f"variants.{name}"):
                _check_variant(variant, variants)
            variants[name] = variant
        common = file.model_dump(include=set(_Common.model_fields))
        study = Study(**common, name=path.stem + "-full" * full, full=full, variants=variants)
        for place, comparison in enumerate(study.compare):
            with about(f"compare.{place}"):
                _check_comparison(comparison, study)
    return study
