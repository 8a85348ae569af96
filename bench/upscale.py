"""Enlarging a user's pictures. Everything that could fail is checked before the first one is written."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.console import progress, say
from bench.data.datasets import image_name
from bench.errors import InputError, about
from bench.imaging.color import quantize
from bench.imaging.io import Picture, check_writable, list_pictures, read_picture, read_size, write_picture
from bench.imaging.resize import imresize

if TYPE_CHECKING:
    from bench.inference.run import Runner
    from bench.loading import MethodLike

MAX_OUTPUT_PIXELS = 400_000_000
"""A 24-megapixel photograph at x4. The output is held in memory while it is encoded."""


def enlarge(picture: Picture, runner: Runner, after_tile: Callable[[], None] = lambda: None) -> Picture:
    """With the same channels, bit depth and profile. Alpha is enlarged by bicubic."""
    depth = picture.pixels.dtype.type

    def finish(tile: np.ndarray) -> np.ndarray:
        after_tile()
        return quantize(tile if depth is np.uint8 else tile * 257, depth)

    pixels = runner(picture.levels, blend=True, finish=finish)
    alpha = None if picture.alpha is None else imresize(picture.alpha, runner.scale)
    return Picture(pixels, alpha, picture.profile)


def _targets(source: Path, target: Path, suffix: str | None) -> dict[Path, Path]:
    """The output file of each input file."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if not source.is_dir() and not target.is_dir():
        if suffix:
            raise InputError(f"{target}: a file's name gives its format; --suffix is for folders")
        return {source: target}
    if target.exists() and not target.is_dir():
        raise InputError(f"{target}: is a file, but the outputs of a folder need a folder")
    if target.exists() and target.samefile(source):
        raise InputError(f"{target}: is the input folder; the outputs need another")
    paths = list_pictures(source) if source.is_dir() else [source]
    first: dict[str, Path] = {}
    for path in paths:
        # Some file systems ignore case.
        if (other := first.setdefault(image_name(path).casefold(), path)) != path:
            raise InputError(f"{other} and {path.name} would be written to the same file; rename one")
    return {path: target / f"{path.stem}.{(suffix or 'png').lstrip('.')}" for path in paths}


def _identity(path: Path) -> tuple[int, int]:
    """The same through symbolic and hard links."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_existing(existing: Iterable[Path], inputs: Iterable[Path], allowed: bool) -> None:
    protected = {_identity(path): path for path in inputs}
    for path in existing:
        if _identity(path) in protected:
            raise InputError(f"{path}: is the input {protected[_identity(path)]}, which is never overwritten")
        if not path.is_file():
            raise InputError(f"{path}: is in the way, and is not a picture file")
        if not allowed:
            raise InputError(f"{path}: exists; --overwrite replaces it, and --resume keeps it")


def _check_format(source: Path, target: Path, size: tuple[int, int]) -> None:
    """Decoding costs little beside enlarging, and finds a truncated file too."""
    picture = read_picture(source)
    pixels = np.broadcast_to(picture.pixels[0, 0], (*size, *picture.pixels.shape[2:]))
    alpha = None if picture.alpha is None else np.broadcast_to(picture.alpha.min(), size)
    check_writable(target, Picture(pixels, alpha, picture.profile))


def upscale(
    source: Path,
    target: Path,
    method: MethodLike = "egan",
    scale: int | None = None,
    *,
    weights: Path | None = None,
    precision: str = "float32",
    device: str | None = None,
    suffix: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> list[Path]:
    """Enlarge a file or a folder, and return the files written. `resume` keeps the outputs that exist."""
    if overwrite and resume:
        raise InputError("--overwrite and --resume contradict each other; give one")
    targets = _targets(source.expanduser(), target.expanduser(), suffix)
    sizes = {path: read_size(path) for path in targets}
    existing = {path: output for path, output in targets.items() if output.exists()}
    _check_existing(existing.values(), targets, overwrite or resume)

    # Only now, so that a bad file is refused at once.
    from bench.inference.run import load_runners
    from bench.loading import find_methods

    (runner,) = load_runners(find_methods([method], weights), [scale] if scale else [], device, precision)
    enlarged = {path: (h * runner.scale, w * runner.scale) for path, (h, w) in sizes.items()}
    for path, (height, width) in enlarged.items():
        if height * width > MAX_OUTPUT_PIXELS:
            raise InputError(
                f"{path}: at x{runner.scale} it would be {width}x{height}, "
                f"past the limit of {MAX_OUTPUT_PIXELS // 10**6} megapixels for an output"
            )
    if resume and existing:
        for path, output in existing.items():
            if read_size(output) != enlarged[path]:
                raise InputError(f"{output}: is not {path.name} at x{runner.scale}, so this cannot resume")
            del targets[path]
        say(f"Resuming: {len(existing)} of {len(sizes)} outputs exist.")
    for path, output in targets.items():
        _check_format(path, output, enlarged[path])
    for folder in {output.parent for output in targets.values()}:
        folder.mkdir(parents=True, exist_ok=True)

    tiles = sum(len(runner.tiles(*sizes[path], blend=True)) for path in targets)
    with progress("Enlarging", tiles) as advance:
        for path, output in targets.items():
            picture = read_picture(path)
            with about(path):
                picture = enlarge(picture, runner, partial(advance, path.name))
            write_picture(output, picture)
    return list(targets.values())
