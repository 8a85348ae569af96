"""Weights files: ours, which describe themselves, and other people's, which are never unpickled freely."""

import hashlib
import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from bench.errors import InputError
from bench.files import write_atomically
from bench.provenance import WeightsHeader

State = dict[str, Tensor]

RUN_WEIGHTS = "model.safetensors"
"""In a training run's folder: the weights after the last finished stage."""

_HEADER_KEY = "sisr-bench"
_WRAPPERS = ("params_ema", "params-ema", "params", "state_dict", "model_state_dict", "model", "net")
_PREFIXES = ("module.", "_orig_mod.")


def in_run(path: Path) -> Path:
    """A training run's folder stands for its latest weights."""
    if path.is_dir() and not (path / RUN_WEIGHTS).is_file():
        raise InputError(f"{path}: not a training run with a finished stage (it has no {RUN_WEIGHTS})")
    return path / RUN_WEIGHTS if path.is_dir() else path


def write_tensors(path: Path, state: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    # Cloning unties shared tensors, which safetensors refuses.
    plain = {name: x.detach().cpu().clone(memory_format=torch.contiguous_format) for name, x in state.items()}
    write_atomically(path, save(plain, metadata))


def read_tensors(path: Path) -> tuple[State, dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path}: not a whole safetensors file ({error})") from None


def write_weights(path: Path, state: Mapping[str, Tensor], header: WeightsHeader) -> None:
    write_tensors(path, state, {_HEADER_KEY: header.model_dump_json()})


def read_weights(path: Path) -> tuple[State, WeightsHeader | None]:
    """A state dict without its usual wrappers, and the header if `sisr train` wrote the file."""
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    if path.suffix.lower() != ".safetensors":
        return _unwrap(_unpickle_tensors(path), path), None
    state, metadata = read_tensors(path)
    if _HEADER_KEY not in metadata:
        return _unwrap(state, path), None
    try:
        return state, WeightsHeader.model_validate_json(metadata[_HEADER_KEY])
    except ValidationError:
        raise InputError(f"{path}: its header is damaged, or from a newer sisr-bench") from None


def _unpickle_tensors(path: Path) -> object:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        cause = "it is damaged or holds pickled objects, which could run code; save the state_dict() alone"
    except Exception:  # A damaged file can raise nearly anything from inside the unpickler.
        cause = "it is not a whole PyTorch checkpoint of tensors"
    raise InputError(f"{path}: not loaded, because {cause}")


def _unwrap(content: object, path: Path) -> State:
    if isinstance(content, Mapping):
        for key in _WRAPPERS:
            if isinstance(content.get(key), Mapping):
                return _unwrap(content[key], path)
        if content and all(isinstance(value, Tensor) for value in content.values()):
            for prefix in _PREFIXES:
                if all(str(name).startswith(prefix) for name in content):
                    return _unwrap({name.removeprefix(prefix): x for name, x in content.items()}, path)
            return dict(content)
    raise InputError(f"{path}: holds no state dict, at its top or under {', '.join(_WRAPPERS)}")


def load_strictly(network: nn.Module, state: State, path: Path) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        faults = [line.strip() for line in str(error).splitlines()[1:]]
        summary = " ".join(fault if len(fault) < 200 else f"{fault[:200]}..." for fault in faults[:2])
        raise InputError(f"{path}: does not fit {type(network).__name__}. {summary}") from None


def state_sha256(network: nn.Module) -> str | None:
    """The identity of weights that came from no file."""
    digest, state = hashlib.sha256(), network.state_dict()
    for name, x in state.items():
        digest.update(name.encode() + x.cpu().flatten().contiguous().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest() if state else None
