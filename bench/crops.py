"""The arrays behind crop figures: made by networks or cut from files, and kept beside a user's results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench import distributed
from bench.catalog import CATALOG, own_name
from bench.console import progress
from bench.data.cache import cache_folder
from bench.data.channels import comparable
from bench.data.datasets import Dataset, open_dataset, registered
from bench.data.pairing import pair
from bench.errors import about
from bench.files import write_atomically
from bench.imaging.color import quantize
from bench.imaging.io import Picture, list_pictures, read_picture, write_picture
from bench.imaging.resize import modcrop
from bench.journal import Journal
from bench.method import Released
from bench.protocol import CLASSIC, Protocol, find_protocol
from bench.provenance import Cell, ModelInfo
from bench.report import rows
from bench.report.boxes import BOXES, Box, find_box, shown
from bench.report.crops import Comparison, crop_figure, overview
from bench.report.document import write_generated
from bench.results import RECORD, Results

if TYPE_CHECKING:
    from bench.inference.run import Runner

KEPT = "crops"
"""Inside a results folder."""


@dataclass(frozen=True)
class Files:
    """Another tool's outputs, by the name of their HR picture."""

    info: ModelInfo
    outputs: Mapping[str, Path]


def _info(maker: Runner | Files) -> ModelInfo:
    return maker.info if isinstance(maker, Files) else maker.model.info


def _enlarge_box(runner: Runner, hr: np.ndarray, box: Box, protocol: Protocol) -> np.ndarray:
    """From the box and its halo alone, if the network declares one."""
    scale, lr = runner.scale, protocol.shrink(hr, runner.scale, "rgb")
    if runner.halo is None:
        return box.of(runner(lr, protocol, finish=quantize))
    top, left = (max(0, edge // scale - runner.halo) // runner.align * runner.align for edge in box[:2])
    bottom, right = (-(-(edge + box.side) // scale) + runner.halo for edge in box[:2])
    output = runner(lr[top:bottom, left:right], protocol, finish=quantize)
    return Box(box.top - top * scale, box.left - left * scale, box.side).of(output)


def compare(makers: Sequence[Runner | Files], dataset: Dataset, image: str, protocol: Protocol) -> Comparison:
    """The box of one picture by each of `makers`, which share a scale."""
    scale = _info(makers[0]).scale
    picture = modcrop(read_picture(dataset.files[image]).levels, scale)
    with about(dataset.files[image]):
        hr = protocol.crop(picture, scale)
        box = find_box(dataset.name, image, hr)
        comparison = Comparison(
            dataset.name, image, scale, protocol.name, overview(hr, box), quantize(box.of(hr))
        )
        for maker in makers:
            if isinstance(maker, Files):
                sr = comparable(modcrop(read_picture(maker.outputs[image]).levels, scale), picture, protocol)
                crop = quantize(box.of(protocol.crop(sr, scale)))
            else:
                crop = _enlarge_box(maker, hr, box, protocol)
            comparison.crops.append((_info(maker).title, crop.copy()))
    return comparison


def _jobs(
    makers: Sequence[Runner | Files], datasets: Sequence[Dataset]
) -> Iterator[tuple[list[Runner | Files], Dataset, str]]:
    for scale in dict.fromkeys(_info(maker).scale for maker in makers):
        for dataset in datasets:
            for image in shown(dataset.name, dataset.files):
                yield [maker for maker in makers if _info(maker).scale == scale], dataset, image


def write_crops(runners: Sequence[Runner | Files], datasets: Sequence[Dataset], out: Path) -> list[Path]:
    """A figure for each box of each set, at each scale that `runners` have."""
    jobs, files = list(_jobs(runners, datasets)), {}
    with progress("Cropping", len(jobs)) as advance:
        for makers, dataset, image in jobs:
            comparison = compare(makers, dataset, image, CLASSIC)
            files[f"{dataset.name}_{image}_x{comparison.scale}.png"] = crop_figure(comparison).files["png"]
            advance(image)
    return write_generated(files, out)


def find_makers(
    names: Sequence[str],
    datasets: Sequence[Dataset],
    scale: int | None,
    weights: Path | None,
    device: str | None,
) -> list[Runner | Files]:
    """In the order given. A folder that is not a training run holds another tool's outputs."""
    from bench.inference.run import load_runners
    from bench.loading import find_methods
    from bench.weights import RUN_WEIGHTS

    paths = {name: Path(name).expanduser() for name in names if name.lower() not in CATALOG}
    folders = {
        name: path for name, path in paths.items() if path.is_dir() and not (path / RUN_WEIGHTS).exists()
    }
    methods = [name for name in names if name not in folders]
    runners = (
        load_runners(find_methods(methods, weights), [scale] if scale else [], device) if methods else []
    )
    scale = runners[0].scale if runners else scale or 4
    makers: dict[str, Runner | Files] = dict(zip(methods, runners, strict=True))
    for name, folder in folders.items():
        title = own_name(folder.resolve().name)
        outputs: dict[str, Path] = {}
        for dataset in datasets:
            outputs |= pair(list_pictures(folder), dataset.files, scale, shown(dataset.name, dataset.files))
        makers[name] = Files(ModelInfo(method=title, scale=scale, title=title), outputs)
    return [makers[name] for name in names]


def _kept_file(folder: Path, dataset_sha256: str, image: str, scale: int, *part: str) -> Path:
    """Hashed, since a method's name need not be fit for a file."""
    return folder / KEPT / f"{Journal.key(dataset_sha256, image, scale, part)[:16]}.png"


def keep(
    makers: Sequence[Runner | Files], datasets: Sequence[Dataset], protocol: Protocol, out: Path
) -> None:
    """Store small crops in a results folder, so that a report needs neither the pictures nor the models.

    Most test sets may not be redistributed, so the record gets none, and git is told to ignore the rest.
    """
    if distributed.rank() != 0 or out.resolve().is_relative_to(RECORD.resolve()):
        return
    if not (out / KEPT).exists():
        write_atomically(out / KEPT / ".gitignore", "*\n")
    for group, dataset, image in _jobs(makers, datasets):
        comparison = compare(group, dataset, image, protocol)
        parts: dict[tuple[str, ...], np.ndarray] = {
            ("overview",): comparison.overview,
            ("hr",): comparison.hr,
        }
        for maker, (_, crop) in zip(group, comparison.crops, strict=True):
            parts["by", _info(maker).method] = crop
        for part, pixels in parts.items():
            write_picture(_kept_file(out, dataset.sha256, image, comparison.scale, *part), Picture(pixels))


def _in_cache(names: Sequence[str]) -> bool:
    return all((cache_folder() / name).is_file() for name in names)


def _our_runner(info: ModelInfo) -> Runner | None:
    """The catalogue's model behind these rows, if it is at hand without a download."""
    from bench.inference.device import find_device
    from bench.inference.run import Runner
    from bench.loading import find_method, has_weights, load_model

    source = find_method(info.method)
    weights = source.method.weights
    if not has_weights(source, info.scale) or (
        isinstance(weights, Released) and not _in_cache([weights.file.format(scale=info.scale)])
    ):
        return None
    model = load_model(source, info.scale)
    return Runner(model, find_device()) if rows.same_weights(model.info, info) else None


def _ours(comparison: Comparison, sha256: str, infos: Sequence[ModelInfo]) -> list[tuple[str, np.ndarray]]:
    if not infos or comparison.dataset not in BOXES or not _in_cache(registered(comparison.dataset)):
        return []
    dataset = open_dataset(comparison.dataset)
    runners = [runner for info in infos if dataset.sha256 == sha256 and (runner := _our_runner(info))]
    protocol = find_protocol(comparison.protocol)
    return compare(runners, dataset, comparison.image, protocol).crops if runners else []


def _read_kept(folder: Path, cell: Cell, image: str, *part: str) -> np.ndarray | None:
    path = _kept_file(folder, cell.dataset_sha256, image, cell.scale, *part)
    return read_picture(path).pixels if path.is_file() else None


def for_report(folders: Sequence[Path], results: Sequence[Results]) -> list[Comparison]:
    """A comparison for each box that `folders` keep. Our methods among `results` are run to join it.

    `results` starts with those of `folders`.
    """
    found: dict[tuple[str, str, int, str], Comparison] = {}
    drawn = set()
    for place, (folder, one) in enumerate(zip(folders, results, strict=False), 1):
        protocol, cells = one.provenance.protocol, rows.cells_of(one)
        for key, scores in rows.scores_of(one).items():
            cell, title = cells[key], rows.model_of(one, key[0], key[2]).title
            for image in shown(cell.dataset, scores.index):
                parts = (["overview"], ["hr"], ["by", cell.method])
                whole, hr, crop = (_read_kept(folder, cell, image, *part) for part in parts)
                if whole is None or hr is None or crop is None:
                    continue
                scene = (protocol, cell.dataset_sha256, cell.scale, image)
                empty = Comparison(cell.dataset, image, cell.scale, protocol, whole, hr)
                crops = found.setdefault(scene, empty).crops
                namesakes = [other for name, other in crops if name == title]
                if not any(np.array_equal(other, crop) for other in namesakes):
                    crops.append((f"{title} (results {place})" if namesakes else title, crop))
                drawn.add((scene, cell.method))
    with progress("Cropping", len(found)) as advance:
        for scene, comparison in found.items():
            infos = {
                cell.method: rows.model_of(one, cell.method, cell.scale)
                for one in results
                for cell in one.provenance.cells
                if (one.provenance.protocol, cell.dataset_sha256, cell.scale) == scene[:3]
                and (scene, cell.method) not in drawn
            }
            comparison.crops[:0] = _ours(
                comparison, scene[1], [infos[name] for name in CATALOG if name in infos]
            )
            advance(comparison.image)
    return list(found.values())
