"""Where a number came from: the JSON file of a results folder, and the header of trained weights."""

from typing import Any, Literal

from pydantic import BaseModel


class Training(BaseModel):
    """One finished stage of training."""

    stage: str
    recipe: str
    scale: int
    data: str
    steps: int
    batch: int
    patch: int
    flops: float
    seed: int
    precision: str
    optimizers: dict[str, str] = {}
    """The kind and peak rate, by network."""
    job: dict[str, Any] = {}
    """The arguments of the `sisr train` run that held this stage, from which it can be repeated."""


class WeightsHeader(BaseModel):
    """What a safetensors file of trained weights says about itself."""

    format: Literal[1] = 1
    method: str
    """A catalogue name, `module:factory` or `file.py:factory`."""
    scale: int
    options: dict[str, Any] = {}
    training: list[Training] = []


class ModelInfo(BaseModel):
    """A method at one scale."""

    method: str
    scale: int
    title: str
    origin: str = ""
    """Whose weights or outputs these are."""
    weights_sha256: str | None = None
    trained_on: str = ""
    seen: list[str] = []
    """Test sets of which the training data holds a picture."""
    options: dict[str, Any] = {}
    training: list[Training] = []
    """Every stage behind the weights, oldest first, warm starts included."""


class Environment(BaseModel):
    commit: str | None
    versions: dict[str, str]
    device: str
    precision: str


class Cell(BaseModel):
    """One method measured on one data set at one scale."""

    method: str
    dataset: str
    scale: int
    images: int
    metrics: list[str]
    dataset_sha256: str
    """Over the names and bytes of the HR files, so that two folders of one name can be told apart."""
    environment: Environment


class Provenance(BaseModel):
    format: Literal[1] = 1
    protocol: str
    models: list[ModelInfo] = []
    cells: list[Cell] = []
