"""Other people's models as methods: Python factories, checkpoints that spandrel knows, and ONNX files."""

import hashlib
import inspect
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.console import say
from bench.errors import InputError
from bench.files import sha256
from bench.layers import copy_of
from bench.method import Color, Method
from bench.weights import State, read_weights

ANY_SCALE = tuple(range(1, 17))
_SCALE_ARGUMENTS = ("scale", "upscale", "upscale_factor", "scale_factor")


def of_network(network: nn.Module, title: str, color: Color = "rgb", scale: int | None = None) -> Method:
    scales = (scale,) if scale else ANY_SCALE
    return Method(title, lambda scale: copy_of(network), color, scales=scales)


def _import(location: str) -> ModuleType:
    file = Path(location).expanduser().resolve() if location.endswith(".py") else None
    # As with `python file.py` and `python -m`, the user's own imports resolve.
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    if file is None:
        return import_module(location)
    spec = util.spec_from_file_location(f"_sisr_{file.stem}", file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def of_import_string(target: str) -> Method:
    """`module:name` or `file.py:name`, naming a Method, a network, or a callable that returns a network."""
    location, _, name = target.rpartition(":")
    try:
        found = getattr(_import(location), name)
    except (Exception, SystemExit) as error:  # The user's module can raise anything.
        raise InputError(f"{target}: cannot be imported ({type(error).__name__}: {error})") from error
    if isinstance(found, Method):
        return found
    if isinstance(found, nn.Module):
        return of_network(found, name)

    def build(scale: int) -> nn.Module:
        try:
            taken = [name for name in _SCALE_ARGUMENTS if name in inspect.signature(found).parameters]
            network = found(**dict.fromkeys(taken[:1], scale))
        except Exception as error:
            raise InputError(f"{target}: building it failed ({type(error).__name__}: {error})") from error
        if not isinstance(network, nn.Module):
            raise InputError(f"{target}: returned a {type(network).__name__}, not an nn.Module")
        return network

    return Method(name, build, scales=ANY_SCALE)


def _extra(module: str, extra: str, path: Path) -> Any:
    if util.find_spec(module) is None:
        raise InputError(f"{path}: reading it needs the '{extra}' extra: pip install {module}")
    return import_module(module)


class _Described(nn.Module):
    """A spandrel network, padded as its descriptor asks. The descriptor's clamp would hide a wrong range."""

    def __init__(self, descriptor: Any) -> None:
        super().__init__()
        self.network, self.descriptor = descriptor.model, descriptor

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        right, bottom = self.descriptor.size_requirements.get_padding(width, height)
        mirrored = min(right, width - 1), min(bottom, height - 1)
        x = F.pad(x, (0, mirrored[0], 0, mirrored[1]), "reflect")
        x = F.pad(x, (0, right - mirrored[0], 0, bottom - mirrored[1]), "replicate")
        output = self.descriptor._call_fn(self.network, x)
        return output[..., : height * self.descriptor.scale, : width * self.descriptor.scale]


def _require_whole(network: nn.Module, state: State) -> None:
    """Some architectures rename keys and drop those they do not know, so shapes are counted instead."""

    def shapes(tensors: Iterable[tuple[str, Tensor]]) -> Counter[tuple[int, ...]]:
        return Counter(tuple(x.shape) for name, x in tensors if name.endswith((".weight", ".bias")))

    if unused := shapes(state.items()) - shapes(network.state_dict().items()):
        raise ValueError(f"it would ignore {unused.total()} of the file's tensors")
    if unset := shapes(network.named_parameters()) - shapes(state.items()):
        raise ValueError(f"the file lacks {unset.total()} of its tensors")


def of_spandrel(path: Path) -> Method:
    spandrel = _extra("spandrel", "spandrel", path)
    state, _ = read_weights(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # About spandrel's use of torch, not the user's file.
            descriptor = spandrel.ModelLoader().load_from_state_dict(dict(state))
        _require_whole(descriptor.model, state)
    except spandrel.UnsupportedModelError:
        raise InputError(
            f"{path}: not an architecture that spandrel knows; use module:factory --weights"
        ) from None
    except Exception as error:  # Guessing sizes from the wrong tensors can raise anything.
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{path}: looks like a known architecture but does not fit it ({cause})") from None
    if not isinstance(descriptor, spandrel.ImageModelDescriptor):
        raise InputError(f"{path}: is a model for {descriptor.purpose.lower()}, not for enlarging")
    if descriptor.input_channels != descriptor.output_channels or descriptor.input_channels not in (1, 3):
        raise InputError(f"{path}: takes {descriptor.input_channels} channels, not RGB or luma")
    color: Color = "y" if descriptor.input_channels == 1 else "rgb"
    return of_network(_Described(descriptor), path.stem, color, descriptor.scale)


class _Onnx(nn.Module):
    opaque = True
    warned = False

    def __init__(self, session: Any) -> None:
        super().__init__()
        self.session = session

    def __deepcopy__(self, memo: dict[int, object]) -> "_Onnx":
        return _Onnx(self.session)

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):
            raise RuntimeError("an ONNX file fixes its own precision, so --precision cannot apply")
        if not x.is_cpu and not self.warned:
            self.warned = True
            say("warning: an ONNX model runs on the CPU whatever the device; time it with --device cpu")
        (entry,) = self.session.get_inputs()
        pixels = x.cpu().half() if entry.type == "tensor(float16)" else x.cpu()
        try:
            output = self.session.run(None, {entry.name: pixels.numpy()})[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower base, and span lines.
            raise RuntimeError(" ".join(str(error).split())) from error
        return torch.from_numpy(output).to(x.device)


def of_onnx(path: Path) -> Method:
    runtime = _extra("onnxruntime", "onnx", path)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    try:
        session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"{path}: not a usable ONNX model ({' '.join(str(error).split())})") from None
    shapes = [item.shape for item in session.get_inputs()]
    if len(shapes) != 1 or len(shapes[0]) != 4 or any(isinstance(side, int) for side in shapes[0][2:]):
        raise InputError(f"{path}: takes {shapes}; export one N×C×H×W input with dynamic height and width")
    return of_network(_Onnx(session), path.stem, "y" if shapes[0][1] == 1 else "rgb")


def model_sha256(path: Path) -> str:
    """torch's ONNX exporter puts the weights in a second file, without which all its models look alike."""
    beside = path.with_name(f"{path.name}.data")
    if not beside.is_file():
        return sha256(path)
    return hashlib.sha256((sha256(path) + sha256(beside)).encode()).hexdigest()
