"""Where and in what precision a network runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from bench.errors import InputError
from bench.inference.memory import heap, resident_bytes

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def find_device(name: str | None = None) -> torch.device:
    """The named device, or this rank's GPU, or the CPU. With more ranks than GPUs, they share."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(name).lower().partition(":")
    if kind == "cpu" and not index:
        heap()
        return torch.device("cpu")
    if kind != "cuda" or not (index or "0").isdigit():
        raise InputError(f"unknown device '{name}'; use cpu, cuda or cuda:N")
    own = int(os.environ.get("LOCAL_RANK", "0")) % max(1, torch.cuda.device_count())
    device = torch.device("cuda", int(index or own))
    if device.index >= torch.cuda.device_count():
        raise InputError(f"device {device} is not available: torch sees {torch.cuda.device_count()} GPUs")
    torch.cuda.set_device(device)
    return device


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    # Virtual machines give several generations of a CPU one name, and their times must not share a table.
    return f"{torch.cpu.get_capabilities()['cpu_name']} CPU with {torch.backends.cpu.get_cpu_capability()}"


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return psutil.virtual_memory().available + resident_bytes()


def fastest_precision(device: torch.device) -> str:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native else "float32"


@contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[None]:
    """Autocast to a lower precision, or true float32: GPUs default to TF32, which moves scores."""
    if precision not in PRECISIONS:
        raise InputError(f"unknown precision '{precision}'; choose from {', '.join(PRECISIONS)}")
    backends: Any = torch.backends
    switches = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul)
    before = [switch.fp32_precision for switch in switches]
    try:
        for switch in switches:
            switch.fp32_precision = "ieee"
        with torch.autocast(device.type, PRECISIONS[precision], enabled=precision != "float32"):
            yield
    finally:
        for switch, value in zip(switches, before, strict=True):
            switch.fp32_precision = value
