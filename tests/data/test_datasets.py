import shutil

import pytest

from bench.data.datasets import NAMED_SETS, open_dataset, open_datasets, registered
from bench.errors import InputError


def test_the_sets_have_their_published_sizes():
    sizes = [len(registered(name)) for name in NAMED_SETS[:-1]]
    assert sizes == [5, 14, 100, 100, 91, 199, 100, 20]


def test_samples_need_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SISR_DATA", str(tmp_path))
    assert all(path.is_file() for path in open_dataset("SAMPLES").files.values())
    assert not list(tmp_path.iterdir())


def test_names_ignore_case_and_b100_is_bsd100(data_dir):
    assert [dataset.name for dataset in open_datasets(["set5", "b100", "BSD100"])] == ["Set5", "BSD100"]


def test_only_the_very_files_of_a_set_carry_its_name(data_dir, tmp_path):
    copy = shutil.copytree(data_dir / "Set5", tmp_path / "Set5", copy_function=shutil.copyfile)
    copy.chmod(0o755)
    assert open_dataset(copy).name == "Set5"
    (copy / "bird_GT.bmp").unlink()
    assert open_dataset(copy).name == "Set5 (own copy)"


def test_clashing_names_are_refused(photos, tmp_path):
    copy = shutil.copytree(photos, tmp_path / photos.name)
    (copy / "coffee.png").rename(copy / "tea.png")
    with pytest.raises(InputError, match="two different data sets"):
        open_datasets([photos, copy])
    shutil.copy(copy / "tea.png", copy / "tea.jpg")
    with pytest.raises(InputError, match="would both be the image 'tea'"):
        open_dataset(copy)
