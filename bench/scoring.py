"""Scoring another tool's output files against their HR pictures. It needs no torch."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from bench import crops, environment, rows
from bench.catalog import own_name
from bench.console import progress, say
from bench.data.channels import comparable, is_colourless
from bench.data.datasets import Dataset, open_dataset, set_name
from bench.data.pairing import check_pair, other_scales, pair
from bench.errors import InputError, about
from bench.files import sha256
from bench.imaging.io import list_pictures, read_picture, read_size
from bench.imaging.resize import modcrop
from bench.journal import Journal
from bench.metrics import DEFAULT_METRICS, Scorer, Scores, metric_names
from bench.protocol import PROTOCOLS, Protocol, find_protocol
from bench.provenance import ModelInfo
from bench.results import Results

MAX_THREADS = 8
PIXELS_AT_ONCE = 32_000_000
"""Over all threads. Larger pictures are scored one at a time."""


@dataclass(frozen=True)
class _Scoring:
    outputs: dict[str, Path]
    dataset: Dataset
    scale: int
    protocols: Sequence[Protocol]
    metrics: Sequence[str]

    def run(self, journal: Journal) -> dict[str, dict[str, dict[str, float]]]:
        """The scores by image, then by protocol."""
        setting = (self.dataset.sha256, self.scale, tuple(self.protocols), tuple(self.metrics))
        keys = {
            image: Journal.key(setting, image, journal.folder and sha256(path))
            for image, path in self.outputs.items()
        }
        work = [image for image, key in keys.items() if key not in journal.entries]
        if done := len(keys) - len(work):
            say(f"Resuming: {done} of {len(keys)} pictures are already scored.")
        with progress("Scoring", len(work)) as advance:
            for image, by_protocol in self._in_threads(work):
                # Protocols mostly agree on what is undefined, and once is enough to say it.
                for scores in {tuple(one.undefined.items()): one for one in by_protocol.values()}.values():
                    rows.warn_about(scores, str(self.outputs[image]))
                journal.add(keys[image], {name: scores.values for name, scores in by_protocol.items()})
                advance(image)
        return {image: journal.entries[key] for image, key in keys.items()}

    def _in_threads(self, images: Sequence[str]) -> Iterator[tuple[str, dict[str, Scores]]]:
        largest = max((h * w for h, w in (read_size(self.outputs[image]) for image in images)), default=1)
        threads = max(1, min(MAX_THREADS, os.process_cpu_count() or 1, PIXELS_AT_ONCE // largest))
        with ThreadPoolExecutor(threads) as pool:
            yield from zip(images, pool.map(self._score, images, buffersize=2 * threads), strict=True)

    def _score(self, image: str) -> dict[str, Scores]:
        path, scale = self.outputs[image], self.scale
        sr, hr = (modcrop(read_picture(file).levels, scale) for file in (path, self.dataset.files[image]))
        if sr.ndim == 3 and is_colourless(sr) and not is_colourless(hr):
            say(f"warning: {path}: scored as RGB, but it has no colour; if it is Y, save it as one channel")
        found: dict[str, Scores] = {}
        scored: list[tuple[np.ndarray, np.ndarray, Scores]] = []
        with about(path):
            for protocol in self.protocols:
                reference = protocol.plane(protocol.crop(hr, scale), scale)
                output = protocol.plane(comparable(sr, hr, protocol), scale)
                same = (s for r, o, s in scored if np.array_equal(r, reference) and np.array_equal(o, output))
                if (scores := next(same, None)) is None:
                    scores = Scorer(reference).score(output, self.metrics)
                    scored.append((reference, output, scores))
                found[protocol.name] = scores
        return found


def _pairs(sr: Path, hr: str | Path, scale: int) -> tuple[dict[str, Path], Dataset]:
    if not sr.exists():
        raise InputError(f"{sr}: no such file or folder")
    dataset = open_dataset(hr)
    one_picture = not (isinstance(hr, str) and set_name(hr)) and Path(hr).expanduser().is_file()
    if sr.is_dir() == one_picture:
        raise InputError(f"{sr} and {hr}: give two files, or a folder and a folder or named set")
    if not one_picture:
        return pair(list_pictures(sr), dataset.files, scale), dataset
    ((image, reference),) = dataset.files.items()
    check_pair(sr, reference, scale)
    if named := other_scales(sr.stem.replace(reference.stem, " "), scale):
        say(f"warning: {sr}: is named for x{named[0]}, but is scored at --scale {scale}")
    return {image: sr}, dataset


def twins(protocols: Sequence[Protocol]) -> list[str]:
    """A sentence for each two protocols that score a finished colour file alike."""
    return [
        f"{one.name} and {other.name} differ only in how the LR picture was made"
        + " and in how a grey picture counts" * (one.grey_as_rgb != other.grey_as_rgb)
        + ", so they agree on 8-bit colour files."
        for one, other in combinations(protocols, 2)
        if one.scored == other.scored
    ]


def find_protocols(name: str) -> list[Protocol]:
    return list(PROTOCOLS.values()) if name.lower() == "all" else [find_protocol(name)]


def score(
    sr: Path,
    hr: str | Path,
    scale: int,
    protocols: Sequence[Protocol],
    metrics: Sequence[str] = (),
    name: str | None = None,
    out: Path | None = None,
) -> list[Results]:
    """Results for each protocol, from one decoding. With several, each gets its own folder in `out`."""
    names, sr = metric_names(metrics or DEFAULT_METRICS), sr.expanduser()
    outputs, dataset = _pairs(sr, hr, scale)
    title = own_name((name or "").strip() or (sr.resolve().name if sr.is_dir() else sr.stem))
    info = ModelInfo(method=title, scale=scale, title=title, origin="scored from its output files")
    folders = {p: out / p.name if out and len(protocols) > 1 else out for p in protocols}
    for protocol, folder in folders.items():
        if folder:
            rows.existing(folder, protocol.name)
    scored: dict[str, dict[str, dict[str, float]]] = {}

    def measure(protocol: Protocol, journal: Journal) -> Results:
        if not scored:
            scored.update(_Scoring(outputs, dataset, scale, protocols, names).run(journal))
        if folder := folders[protocol]:
            crops.keep([crops.Files(info, outputs)], [dataset], protocol, folder)
        cell = (info, dataset, {image: scores[protocol.name] for image, scores in scored.items()})
        return rows.collect(protocol.name, [cell], names, environment.describe("unknown", "unknown"))

    return [
        rows.measure_into(folders[p], p.name, [info], [dataset], partial(measure, p), names)
        for p in protocols
    ]
