"""A data set: a named one from the registry, the embedded `samples`, or a user's folder."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bench.data.cache import fetch, registry
from bench.errors import InputError
from bench.files import sha256

TEST_SETS = ("Set5", "Set14", "BSD100", "Urban100")
TRAINING_SETS = ("T91", "BSD200", "General100")
VALIDATION_SET = "Val20"
SAMPLES = "samples"
NAMED_SETS = (*TEST_SETS, *TRAINING_SETS, VALIDATION_SET, SAMPLES)

_NAMES = {name.lower(): name for name in NAMED_SETS} | {"b100": "BSD100"}
_SAMPLE_FILES = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg")


@dataclass(frozen=True)
class Dataset:
    name: str
    files: dict[str, Path]
    """By image name, which is the file's stem."""
    sha256: str


def set_name(text: str) -> str | None:
    """The named set that `text` spells, if any."""
    return _NAMES.get(text.lower())


def registered(name: str) -> list[str]:
    """The registry's files under a set's name, or under `weights`."""
    return sorted(file for file in registry() if file.startswith(f"{name}/"))


def image_name(path: Path) -> str:
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", path.stem)


def _digest(hashes: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()


def _registered_digest(name: str) -> str:
    return _digest({Path(file).stem: registry()[file].sha256 for file in registered(name)})


def _of_files(name: str, paths: Sequence[Path]) -> Dataset:
    files: dict[str, Path] = {}
    for path in paths:
        if (other := files.setdefault(image_name(path), path)) != path:
            raise InputError(f"{other} and {path.name} would both be the image '{path.stem}'; rename one")
    return Dataset(name, files, _digest({image: sha256(path) for image, path in files.items()}))


def open_dataset(source: str | Path) -> Dataset:
    """A bare name means the named set even beside a folder of that name, which is `./Set5`."""
    name = set_name(source) if isinstance(source, str) else None
    if name == SAMPLES:
        spec = find_spec("skimage")
        assert spec is not None
        return _of_files(name, [Path(str(spec.origin)).parent / "data" / file for file in _SAMPLE_FILES])
    if name:
        return Dataset(name, {path.stem: path for path in fetch(registered(name))}, _registered_digest(name))

    from bench.imaging.io import list_pictures

    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source}: no such file, folder or named set ({', '.join(NAMED_SETS)})")
    if path.is_dir():
        found = _of_files(path.resolve().name, list_pictures(path))
    else:
        found = _of_files(path.stem, [path])
    # Only the very files of a named set may carry its name into a table.
    for name in NAMED_SETS:
        if found.sha256 == _registered_digest(name):
            return Dataset(name, found.files, found.sha256)
    return Dataset(f"{found.name} (own copy)", found.files, found.sha256) if set_name(found.name) else found


def open_datasets(sources: Sequence[str | Path]) -> list[Dataset]:
    """Each distinct set once."""
    found: dict[str, Dataset] = {}
    for source in sources:
        dataset = open_dataset(source)
        if found.setdefault(dataset.name, dataset).sha256 != dataset.sha256:
            raise InputError(f"{source}: two different data sets are called '{dataset.name}'; rename one")
    return list(found.values())


def download(name: str) -> list[Path]:
    """Fill the cache with a named set, or with the released `weights`."""
    if name.lower() == "weights":
        return fetch(registered("weights"))
    if not set_name(name):
        raise InputError(f"{name}: no such set; choose from {', '.join(NAMED_SETS)}, weights")
    return list(open_dataset(name).files.values())
