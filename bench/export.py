"""The form in which trained weights ship: float16, with nothing that the network can do without."""

from pathlib import Path

import torch

from bench.catalog import CATALOG
from bench.errors import InputError
from bench.loading import find_method
from bench.weights import in_run, read_weights, write_weights


def _is_export(path: Path) -> bool:
    state, header = read_weights(path)
    return header is not None and all(x.dtype == torch.half for x in state.values() if x.is_floating_point())


def export(weights: Path, target: Path) -> None:
    source = in_run(weights)
    state, header = read_weights(source)
    if header is None:
        raise InputError(f"{source}: not written by sisr train")
    if target.suffix != ".safetensors" or target.resolve() == source.resolve():
        raise InputError(f"{target}: the copy needs a name of its own that ends in .safetensors")
    if target.exists() and not _is_export(target):
        raise InputError(f"{target}: is not an earlier export, and would be lost; choose another name")
    if header.method in CATALOG and (compact := find_method(header.method).method.compact):
        state = compact(state, header.options)
    state = {name: x.half() if x.is_floating_point() else x for name, x in state.items()}
    if too_large := [name for name, x in state.items() if not x.isfinite().all()]:
        raise InputError(f"{source}: {too_large[0]} does not fit in float16")
    write_weights(target, state, header)
