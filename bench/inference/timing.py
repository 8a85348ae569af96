"""Timing at batch 1: warm-ups, then interleaved runs. The disk and transfers are excluded."""

import math
import statistics
import weakref
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from bench import distributed
from bench.console import progress, say
from bench.data.datasets import Dataset
from bench.errors import about
from bench.imaging.io import read_picture, read_size
from bench.inference.device import device_name
from bench.inference.run import Runner
from bench.inference.winograd import used_from
from bench.journal import Journal
from bench.protocol import CLASSIC, with_three_channels
from bench.provenance import Provenance
from bench.report.values import significant
from bench.results import TIMING_COLUMNS, Results

WHOLE_SET = (3, 10)
ONE_PICTURE = (1, 3)
"""Warm-ups and timed runs. One picture of the median size stands for a set whose pass is too slow."""
SLOW_PASS_S = 5.0


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """Kernels run asynchronously on a GPU, so there the clock is a pair of CUDA events."""
    if device.type != "cuda":
        began = perf_counter()
        work()
        return perf_counter() - began
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize(device)
    start.record()
    work()
    end.record()
    torch.cuda.synchronize(device)
    return start.elapsed_time(end) / 1000


def state_cost(flops: float, what: str, device: torch.device) -> None:
    """Say how long this much arithmetic should take, from the speed of one convolution."""
    x, kernel = torch.ones(1, 64, 256, 256, device=device), torch.ones(64, 64, 3, 3, device=device)
    x = x.contiguous(memory_format=torch.channels_last)
    best = min(seconds(lambda: torch.conv2d(x, kernel, padding=1), device) for _ in range(3))
    rate = 2 * kernel.numel() * 256**2 / best * distributed.size()
    minutes = flops / rate / 60
    span = f"{significant(minutes / 60)} hours" if minutes > 90 else f"{max(1, round(minutes))} min"
    speed = f"{significant(rate / 1e9)} GFLOP/s"
    say(f"{what}: {significant(flops / 1e15)} PFLOP, about {span} at the {speed} measured here.")


class _LiveTensors(TorchDispatchMode):
    """The most bytes that new tensors held at once. The CPU allocator keeps no such count."""

    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **(kwargs or {}))
        given = {x.untyped_storage().data_ptr() for x in tree_leaves(args) if isinstance(x, Tensor)}
        for storage in (x.untyped_storage() for x in tree_leaves(output) if isinstance(x, Tensor)):
            if (address := storage.data_ptr()) not in given and address not in self.live:
                self.live[address] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, address)
        self.peak = max(self.peak, sum(self.live.values()))
        return output


def peak_bytes(work: Callable[[], object], device: torch.device) -> int:
    """Beyond the weights and the input."""
    if device.type != "cuda":
        with _LiveTensors() as tensors:
            work()
        return tensors.peak
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    work()
    return torch.cuda.max_memory_allocated(device) - before


def macs_per_pixel(runner: Runner) -> float:
    """Of the folded network's direct convolutions and matrix products, per LR pixel."""
    with FlopCounterMode(display=False) as counter, used_from(math.inf, runner.network):
        runner.forward(runner.probe)
    return counter.get_total_flops() / 2 / runner.probe[0, 0].numel()


class _Pass:
    """One model's run over some pictures that already lie on its device."""

    def __init__(self, runner: Runner, dataset: Dataset, images: Sequence[str]) -> None:
        self.runner, self.images = runner, images
        self.tiles: list[Tensor] = []
        self.pixels = 0
        for image in images:
            picture = with_three_channels(read_picture(dataset.files[image]).levels)
            with about(dataset.files[image]):
                lr = CLASSIC.shrink(CLASSIC.crop(picture, runner.scale), runner.scale, runner.method.color)
            x = runner.tensor(lr)
            self.tiles += [x[..., rows.read, columns.read] for rows, columns in runner.tiles(*lr.shape[:2])]
            self.pixels += lr.shape[0] * lr.shape[1]

    def __call__(self) -> None:
        for tile in self.tiles:
            self.runner.forward(tile)


def _time_set(runners: Sequence[Runner], dataset: Dataset) -> list[dict[str, Any]]:
    device = runners[0].device
    area = {
        image: height * width for image, path in dataset.files.items() for height, width in [read_size(path)]
    }
    median = sorted(area, key=lambda image: (area[image], image))[len(area) // 2]
    passes = [_Pass(runner, dataset, [median]) for runner in runners]
    peaks = [peak_bytes(one, device) for one in passes]  # This is also the one picture's warm-up.
    times = [[seconds(one, device)] for one in passes]

    # Every model gets the same pictures, so the slowest decides.
    whole = max(first for (first,) in times) * sum(area.values()) / area[median] <= SLOW_PASS_S
    warmups, runs = WHOLE_SET if whole else ONE_PICTURE
    if whole:
        passes = [_Pass(runner, dataset, list(dataset.files)) for runner in runners]
    rounds = warmups + runs if whole else runs - 1
    with progress(f"Timing {dataset.name}", rounds * len(passes)) as advance:
        for _ in range(rounds):
            for one, taken in zip(passes, times, strict=True):
                taken.append(seconds(one, device) / len(one.images))
                advance(one.runner.model.info.method)
    return [
        {
            "method": one.runner.model.info.method,
            "dataset": dataset.name,
            "scale": one.runner.scale,
            "device": device_name(device),
            "precision": one.runner.precision,
            "threads": torch.get_num_threads(),
            "image": "" if whole else median,
            "images": len(one.images),
            "runs": runs,
            "median_s": statistics.median(taken[-runs:]),
            "min_s": min(taken[-runs:]),
            "max_s": max(taken[-runs:]),
            "peak_mb": peak / 1e6,
            # An ONNX file shows torch neither its weights nor its arithmetic.
            "parameters": sum(p.numel() for p in one.runner.network.parameters())
            if one.runner.visible
            else None,
            "macs": macs_per_pixel(one.runner) * one.pixels / len(one.images) if one.runner.visible else None,
        }
        for one, taken, peak in zip(passes, times, peaks, strict=True)
    ]


def time_models(runners: Sequence[Runner], datasets: Sequence[Dataset], journal: Journal) -> Results:
    """Seconds per image for each model on each set."""
    for runner in runners:
        runner.check()
    rows = []
    for dataset in datasets:
        setting = [(r.model.identity, device_name(r.device), r.precision) for r in runners]
        key = Journal.key("time", setting, torch.get_num_threads(), dataset.sha256)
        if key not in journal.entries:
            journal.add(key, _time_set(runners, dataset))
        rows += journal.entries[key]
    provenance = Provenance(protocol=CLASSIC.name, models=[runner.model.info for runner in runners])
    timings = pd.DataFrame(rows, columns=TIMING_COLUMNS).astype({"parameters": float, "macs": float})
    return Results(provenance, timings=timings)
