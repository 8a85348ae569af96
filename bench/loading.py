"""From whatever names a method to a network with its weights and their provenance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import torch
from torch import nn

from bench import external
from bench.catalog import CATALOG, own_name
from bench.data.cache import fetch
from bench.errors import InputError, UnavailableError
from bench.files import sha256
from bench.method import Method, Released, Trained
from bench.provenance import ModelInfo, WeightsHeader
from bench.trust import is_trusted
from bench.weights import RUN_WEIGHTS, in_run, load_strictly, read_weights, state_sha256

MethodLike = str | Path | Method | nn.Module


@dataclass(frozen=True)
class Source:
    """A method under the name that its rows will carry."""

    name: str
    method: Method
    reference: str | None = None
    """How a later process finds the same method: a catalogue name or an import string."""
    file: Path | None = None
    """Weights that replace the method's own."""
    whole_file: Path | None = None
    """The file that the network itself was read from."""

    @property
    def downloads(self) -> bool:
        return self.file is None and isinstance(self.method.weights, Released)

    @property
    def is_bare(self) -> bool:
        """A user's network that has been given no weights."""
        return not (self.name in CATALOG or self.method.weights or self.file or self.whole_file)


@dataclass(frozen=True)
class Model:
    method: Method
    network: nn.Module
    info: ModelInfo

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal for two models only if one's rows may stand for the other's."""
        return self.info.model_dump_json(), repr(self.network), self.method.color, self.method.input


def find_method(what: MethodLike, weights: Path | None = None) -> Source:
    source = _find(what)
    if weights is None:
        return source
    if source.file or source.whole_file:
        raise InputError(f"{what} holds its own weights, so --weights {weights} cannot apply to it")
    file, method = in_run(weights), source.method
    if source.name in CATALOG:  # Other weights must not pass for ours or the authors'.
        method = replace(method, title=f"{method.title} ({_label(file)})")
        source = replace(source, name=own_name(f"{source.name}@{_label(file)}"))
    if header := _header(file):
        method = replace(method, scales=(header.scale,))
    return replace(source, method=method, file=file)


def find_methods(methods: Sequence[MethodLike], weights: Path | None) -> list[Source]:
    """`weights` go to the one method named, or to the one that has none of its own."""
    sources = [find_method(method) for method in methods]
    if weights:
        bare = [i for i, source in enumerate(sources) if source.is_bare]
        if len(sources) > 1 and len(bare) != 1:
            raise InputError(f"--weights {weights} needs exactly one module:factory among the methods")
        index = bare[0] if bare else 0
        sources[index] = find_method(methods[index], weights)
    names = [source.name for source in sources]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two of the methods are called '{twice[0]}'")
    return sources


def _label(path: Path) -> str:
    """Every training run has files of the same names, so they go by their folder's."""
    if not (path.parent / RUN_WEIGHTS).is_file() or not _header(path):
        return path.stem
    run = path.resolve().parent.name
    return run if path.name == RUN_WEIGHTS else f"{run}@{path.stem}"


def _header(path: Path) -> WeightsHeader | None:
    return read_weights(path)[1] if path.suffix.lower() == ".safetensors" else None


def _find(what: MethodLike) -> Source:
    if isinstance(what, Method):
        return _users(what.title, what)
    if isinstance(what, nn.Module):
        return _users(type(what).__name__, external.of_network(what, type(what).__name__))
    if isinstance(what, str) and (name := what.lower()) in CATALOG:
        return Source(name, external.of_import_string(CATALOG[name].target), name)
    path = Path(what).expanduser()
    if path.is_dir():
        return _find_file(in_run(path))
    if path.suffix == ".py":
        raise InputError(f"{path}: name the network's class or factory too, as in {path}:Net")
    if path.is_file():
        return _find_file(path)
    location, colon, name = str(what).rpartition(":")
    if colon and name.isidentifier():
        absolute = Path(location).expanduser().resolve() if location.endswith(".py") else location
        method = external.of_import_string(str(what))
        return replace(_users(method.title, method), reference=f"{absolute}:{name}")
    guesses = get_close_matches(str(what).lower(), CATALOG, 1)
    hint = f"did you mean {guesses[0]}?" if guesses else "see sisr list"
    raise InputError(f"{what}: no such method, file or folder; {hint}")


def _users(name: str, method: Method) -> Source:
    name = own_name(name)
    return Source(name, replace(method, title=name))


def _find_file(path: Path) -> Source:
    name = _label(path)
    if path.suffix.lower() == ".onnx":
        return replace(_users(name, external.of_onnx(path)), whole_file=path)
    header = _header(path)
    if header is None:
        return replace(_users(name, external.of_spandrel(path)), whole_file=path)
    location = header.method.rpartition(":")[0]
    if location and not is_trusted(header.method):
        raise InputError(
            f"{path}: was trained elsewhere, with the code in {header.method}; "
            f"if you trust that, name it as the method, with --weights {path}"
        )
    if header.method not in CATALOG and not location:
        raise InputError(f"{path}: was trained as '{header.method}', which this version does not have")
    method = external.of_import_string(header.method if location else CATALOG[header.method].target)
    return replace(_users(name, replace(method, scales=(header.scale,))), reference=header.method, file=path)


def check_scale(source: Source, scale: int) -> None:
    if scale not in source.method.scales:
        known = ", ".join(f"x{known}" for known in source.method.scales)
        raise InputError(f"{source.name} has no x{scale}, only {known}")


def seeded(build: Callable[[], nn.Module], seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def build_network(source: Source, scale: int, options: Mapping[str, object], seed: int = 0) -> nn.Module:
    try:
        return seeded(lambda: source.method.build(scale, **options), seed)
    except TypeError as error:
        raise InputError(f"{source.name}: its weights are of another network ({error})") from error


def weights_file(source: Source, scale: int) -> Path | None:
    weights = source.method.weights
    if source.file or weights is None:
        return source.file
    if isinstance(weights, Released):
        return fetch([weights.file.format(scale=scale)])[0]
    if not has_weights(source, scale):
        raise UnavailableError(
            f"{source.name} has no shipped weights at x{scale} yet; "
            f"train some with: sisr train {source.name} --scale {scale} --out DIR"
        )
    return weights.folder / weights.file.format(scale=scale)


def has_weights(source: Source, scale: int) -> bool:
    """False for a method whose trained weights do not ship at this scale."""
    weights = source.file or source.method.weights
    return not isinstance(weights, Trained) or (weights.folder / weights.file.format(scale=scale)).is_file()


def load_model(source: Source, scale: int) -> Model:
    check_scale(source, scale)
    method, path = source.method, weights_file(source, scale)
    info = ModelInfo(method=source.name, scale=scale, title=method.title, options=dict(method.options))
    if path is None:
        network = build_network(source, scale, info.options)
        whole = source.whole_file
        info.weights_sha256 = external.model_sha256(whole) if whole else state_sha256(network)
        info.origin = f"from {source.whole_file.name}" if source.whole_file else ""
        return Model(method, network, info)

    if source.file is None and isinstance(released := method.weights, Released):
        state = released.read(path)
        info.origin, info.trained_on, info.seen = released.origin, released.trained_on, list(released.seen)
    else:
        state, header = read_weights(path)
        info.origin = "trained with sisr train" if header else f"from {path.name}"
        if header:
            if header.scale != scale:
                raise InputError(f"{path}: was trained for x{header.scale}, not x{scale}")
            info.options, info.training = header.options, header.training
            info.trained_on = ", ".join(dict.fromkeys(stage.data for stage in header.training))
    network = build_network(source, scale, info.options)
    load_strictly(network, state, path)
    info.weights_sha256 = sha256(path)
    return Model(method, network, info)
