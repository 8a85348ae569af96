"""A limit on the size of a file stands in for a full disk: writes fail in the same places."""

import sys
from contextlib import contextmanager

import pytest

from bench import results

resource = pytest.importorskip("resource")


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture(autouse=True)
def _no_bytecode(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def files(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != ".lock"
    }


def test_a_results_folder_keeps_all_of_its_old_files_and_the_run_resumes(sisr, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.crops.keep", lambda *_: None)  # Its pictures would fill the disk sooner.
    out = tmp_path / "out"
    command = ["eval", "bicubic", "--data", photos, "--metric", "psnr", "--out", out, "--scale"]
    sisr(*command, 2)
    before = files(out)
    with room_for(len(before["provenance.json"])):  # Enough for the new scores, which are written first.
        status, _, error = sisr(*command, 3)
    assert status == 2
    assert f"{out / 'provenance.json'}: " in error.splitlines()[-1]
    assert files(out) == before
    assert sisr(*command, 3)[0] == 0
    assert set(results.load(out).scores["scale"]) == {2, 3}


@pytest.mark.parametrize(
    ("command", "size"),
    [
        ("eval bicubic --data {photos} --out {out}", 200),
        ("upscale {photos} {out} --method bicubic", 200),
        ("report {record} --out {out}", 5000),
        ("train espcn --scale 2 --steps 1 --data {photos} --validation {photos} --out {out}", 40_000),
    ],
    ids=lambda value: str(value).split()[0],
)
def test_one_line_names_the_file_and_nothing_looks_finished(sisr, photos, tmp_path, command, size):
    arguments = [word.format(photos=photos, out=tmp_path, record=results.RECORD) for word in command.split()]
    with room_for(size):
        status, output, error = sisr(*arguments)
    assert (status, output) == (2, "")
    assert error.splitlines()[-1].startswith((f"sisr: {tmp_path}", f"sisr: {photos}"))
    assert files(tmp_path) == {}
