"""Finding each HR picture's output among another tool's files: by name, never by order."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

from bench.data.datasets import image_name
from bench.errors import InputError
from bench.imaging.io import read_size

_LISTED = 8
_GAP = r"\s_.,+()\[\]\-"
_WORD = re.compile(rf"\d+|[^\d{_GAP}]+")
_START = re.compile(rf"(?<![^{_GAP}])(?=[^{_GAP}])")
_END = re.compile(rf"(?<=[^{_GAP}])(?:(?![^{_GAP}])|(?=x\d))", re.IGNORECASE)
_HR_MARKS = re.compile(
    rf"^(?:gt|hr)[{_GAP}]+|(?:[{_GAP}]+(?:gt|hr|srf_\d|x\d\d?)|(?<=\d)x\d)+$", re.IGNORECASE
)
# `x4` at either end of a word, `4x`, or Huang et al.'s `SRF_4`; not `64x64` or `pix2pix`.
_SCALE = re.compile(
    r"(?<![a-z\d])x(\d\d?)(?!\d)|(?<!\d)x(\d\d?)(?![a-z\d])|(?<![a-z\d])(\d\d?)x(?!\d)|srf_(\d)",
    re.IGNORECASE,
)


def _words(text: str) -> tuple[str, ...]:
    """`IMG_001` and `img001` are the same name; `img1` and `img10` are not."""
    return tuple(_WORD.findall(text.casefold()))


class _Names:
    """The HR names, each also without its own decorations."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.by_words: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for name in names:
            for form in (name, _HR_MARKS.sub("", name)):
                self.by_words[_words(form)].add(name)

    def fit(self, stem: str) -> tuple[list[str], str]:
        """The names that `stem` may stand for, and the decorations around them."""
        if stem in self.names:
            return [stem], ""
        starts, ends = ([found.start() for found in edge.finditer(stem)] for edge in (_START, _END))
        fits = [(a, b) for a, b in product(starts, ends) if a < b and _words(stem[a:b]) in self.by_words]
        longest = [(a, b) for a, b in fits if sum(c <= a and b <= d for c, d in fits) == 1]
        if not longest:
            return [], stem
        start, end = longest[0]
        # Tools append their decorations, so `2_net_10` is the output for `2`.
        if start == starts[0] and not any(a < end for a, _ in longest[1:]):
            longest = longest[:1]
        names: set[str] = set()
        for text in (stem[a:b] for a, b in longest):
            alike = self.by_words[_words(text)]
            whole = {name for name in alike if _words(name) == _words(text)}
            names |= alike & {text} or whole or alike
        return sorted(names), f"{stem[:start]} {stem[end:]}"


def other_scales(decorations: str, scale: int) -> list[int]:
    """The scales that a name speaks of, unless `scale` is among them."""
    named = {int("".join(groups)) for groups in _SCALE.findall(decorations)}
    return [] if scale in named else sorted(named)


def _cropped(size: tuple[int, int], scale: int) -> tuple[int, ...]:
    return tuple(side - side % scale for side in size)


def _misfits(pairs: Iterable[tuple[Path, Path]], scale: int) -> dict[str, list[str]]:
    unreadable, sizes = [], []
    for sr, hr in pairs:
        try:
            got, wanted = read_size(sr), read_size(hr)
        except InputError as error:
            unreadable.append(str(error))
            continue
        if got not in (wanted, _cropped(wanted, scale)) and _cropped(got, scale) != wanted:
            sizes.append(f"{sr.name} ({got[1]}x{got[0]} against {wanted[1]}x{wanted[0]} for {hr.name})")
    return {"unreadable": unreadable, f"a size that cropping to x{scale} does not explain": sizes}


def _refuse(subject: Path, faults: Mapping[str, Sequence[str]]) -> None:
    parts = [
        f"{fault}: {', '.join(files[:_LISTED])}"
        + f" and {len(files) - _LISTED} more" * (len(files) > _LISTED)
        for fault, files in faults.items()
        if files
    ]
    if parts:
        raise InputError(f"{subject}: {'; '.join(parts)}")


def check_pair(sr: Path, hr: Path, scale: int) -> None:
    """For two files that the user has paired."""
    _refuse(sr.absolute().parent, _misfits([(sr, hr)], scale))


def pair(
    outputs: Sequence[Path], references: Mapping[str, Path], scale: int, only: Collection[str] = ()
) -> dict[str, Path]:
    """One folder's output for each reference, or one error that lists every fault that headers show.

    Outputs named for another scale are set aside. With `only`, the other pictures do not matter.
    """
    names = _Names(references.keys())
    found: dict[str, list[Path]] = {name: [] for name in only or references}
    set_aside: dict[str, list[str]] = defaultdict(list)
    extra, unclear = [], []
    for path in outputs:
        fits, decorations = names.fit(image_name(path))
        if only and not found.keys() & fits:
            continue
        if other_scales(decorations, scale):
            for name in fits:
                set_aside[name].append(path.name)
        elif not fits:
            extra.append(path.name)
        elif len(fits) > 1:
            unclear.append(f"{path.name} ({' or '.join(references[name].name for name in fits)})")
        else:
            found[fits[0]].append(path)
    pairs = {name: paths[0] for name, paths in found.items() if len(paths) == 1}
    missing = [name for name, paths in found.items() if not paths]
    faults = {
        "no output for": [references[name].name for name in missing if name not in set_aside],
        f"named for another scale than --scale {scale}": [
            file for name in missing for file in set_aside.get(name, ())
        ],
        "no HR picture for": extra,
        "more than one HR picture for": unclear,
        "more than one output for": [
            f"{references[name].name} ({' and '.join(path.name for path in paths)})"
            for name, paths in found.items()
            if len(paths) > 1
        ],
    }
    _refuse(outputs[0].parent, faults | _misfits(((sr, references[n]) for n, sr in pairs.items()), scale))
    return pairs
