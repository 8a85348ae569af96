"""The network that a run starts from: a fresh one, or earlier weights with their history."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from bench.catalog import CATALOG
from bench.console import say
from bench.errors import InputError
from bench.files import sha256
from bench.loading import Source, build_network, find_method, has_weights, weights_file
from bench.provenance import Training
from bench.training.plan import Job
from bench.weights import State, in_run, load_strictly, read_weights


@dataclass(frozen=True)
class Start:
    network: nn.Module
    options: dict[str, object]
    history: list[Training]
    sha256: str | None = None


def trainable(name: str) -> Source:
    """`vdsr` names released weights, so training it means `vdsr@retrained`."""
    retrained = f"{name.lower()}@retrained"
    source = find_method(retrained if retrained in CATALOG else name)
    if source.reference is None or source.file:
        raise InputError(f"{name}: train a catalogue name or a module:factory; give weights with --init")
    return source


def _initial_weights(init: str, scale: int) -> Path:
    if init.lower() not in CATALOG:
        return in_run(Path(init))
    source = trainable(init)
    shipped = [s for s in (scale, *reversed(source.method.scales)) if has_weights(source, s)]
    if (path := weights_file(source, shipped[0] if shipped else scale)) is None:
        raise InputError(f"--init {init}: it has no weights")
    return path


def _whatever_fits(network: nn.Module, state: State, path: Path) -> State:
    own = network.state_dict()
    fitting = {name: x for name, x in state.items() if name in own and own[name].shape == x.shape}
    if 2 * len(fitting) < len(own):
        raise InputError(f"{path}: only {len(fitting)} of this network's {len(own)} tensors are in it")
    say(f"Starting {len(fitting)} of {len(own)} tensors from weights of another scale.")
    return own | fitting


def _unknown_past(path: Path, scale: int) -> Training:
    """Keeps a fine-tuned model from passing for one that was trained cheaply from scratch."""
    data = f"whatever {path.name} (SHA-256 {sha256(path):.12}) was trained on, at a cost not counted here"
    counts = {"steps": 0, "batch": 0, "patch": 0, "flops": 0, "seed": 0}
    return Training.model_validate(
        {"stage": "init", "recipe": "unknown", "precision": "unknown", "scale": scale, "data": data, **counts}
    )


def start(source: Source, job: Job, switches: Mapping[str, object]) -> Start:
    """Earlier weights bring their switches along, and load strictly unless they are for another scale."""
    if not job.init:
        options = {**source.method.options, **switches}
        return Start(build_network(source, job.scale, options, job.seed), options, [])
    path = _initial_weights(job.init, job.scale)
    state, header = read_weights(path)
    options = {**source.method.options, **(header.options if header else {}), **switches}
    network = build_network(source, job.scale, options, job.seed)
    rescaled = header and header.scale != job.scale
    load_strictly(network, _whatever_fits(network, state, path) if rescaled else state, path)
    return Start(
        network, options, header.training if header else [_unknown_past(path, job.scale)], sha256(path)
    )
