import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bench import evaluate, evaluation
from bench.cli import run
from bench.studies import run as running
from bench.studies.folder import load_study
from tests.processes import torchrun

FILE = """
method = "dualreg"
scale = 2
seeds = [0, 1]
test = '{photos}'
data = '{photos}'
validation = '{photos}/camera.png'
metrics = "psnr"
optimizer = "adam"
precision = "float32"
steps = 2
batch = 2
patch = 8
switches = {{ width = 4, blocks = 1 }}
[variants]
plain = {{}}
twin = {{ seeds = [1] }}
noisy = {{ after = "plain", steps = 0, degrade = {{ noise = 20 }} }}
bicubic = {{ method = "bicubic", steps = 0, seeds = [0] }}
wild = {{ seeds = [0], rate = 1e30 }}
[variants.adapted]
after = "plain"
seeds = [0]
stages = "adapt"
flops = 2e7
unpaired = '{photos}'
degrade = {{ blur = 1 }}
[[compare]]
better = "plain"
worse = "noisy"
"""


@pytest.fixture(scope="module")
def done(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "tiny.toml").write_text(FILE.format(photos=photos))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(["study", "tiny.toml", "--device", "cpu"]) == 0
    return folder / "tiny.toml", folder / "runs/studies/tiny"


def psnr(out, variant, seed):
    return load_study(out).scores.query("variant == @variant and seed == @seed")["psnr"].to_numpy()


def same_rows(one, other):
    return all(
        (one / name).read_bytes() == (other / name).read_bytes() for name in ("scores.csv", "curves.csv")
    )


def test_rows_are_those_of_the_final_checkpoint_and_seeds_are_paired(done, photos):
    _, out = done
    assert list(psnr(out, "plain", 1)) == list(
        evaluate(out / "work/plain-seed1", photos, metrics="psnr")["psnr"]
    )
    assert list(psnr(out, "twin", 1)) == list(psnr(out, "plain", 1)) != list(psnr(out, "plain", 0))
    assert list(psnr(out, "bicubic", 0)) == list(evaluate("bicubic", photos, 2, metrics="psnr")["psnr"])
    assert (psnr(out, "noisy", 0) < psnr(out, "plain", 0) - 1).all()
    assert np.asarray(Image.open(next(out.glob("work/adapted-seed0/*/camera.png")))).shape == (48, 55)
    assert (out / "work/.gitignore").read_text() == "*\n"


def test_the_stated_cost_is_what_the_runs_cost(done, sisr):
    file, out = done
    stated = pd.read_csv(
        io.StringIO(sisr("study", file, "--dry-run", "--format", "csv")[1]), index_col="variant"
    )
    results = load_study(out)
    for one in (one for one in results.provenance.runs if not one.diverged):
        assert [one.steps, one.flops] == pytest.approx(
            list(stated.loc[one.variant, ["steps", "flops"]]), rel=0.01
        )
    adapted = results.curves.query("variant == 'adapted'")
    assert list(adapted["step"]) == list(range(3, 3 + stated.loc["adapted", "steps"]))
    assert adapted[["pixel", "dual", "unpaired", "val_psnr"]].iloc[-1].gt(0).all()
    assert [one.variant for one in results.provenance.runs if one.diverged] == ["wild"]


def test_it_resumes_at_the_image(done, sisr, tmp_path, monkeypatch):
    file, out = done
    shutil.copytree(out / "work", tmp_path / "work")
    shutil.rmtree(tmp_path / "work/twin-seed1")
    add, added = evaluation.Journal.add, []

    def add_until_interrupted(journal, key, value):
        add(journal, key, value)
        added.extend([key] * bool(journal.folder))
        if len(added) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(evaluation.Journal, "add", add_until_interrupted)
    assert sisr("study", file, "--out", tmp_path)[0] == 130
    status, rows, _ = sisr("study", file, "--out", tmp_path, "--format", "csv")
    assert (status, len(added)) == (0, 4)
    assert rows.startswith("variant,seed,method,dataset,scale,image,psnr")
    assert same_rows(tmp_path, out)


@pytest.mark.parametrize("kept", ["work", "provenance.json"])
def test_a_started_study_may_not_change(done, sisr, tmp_path, kept):
    file, out = done
    (shutil.copytree if kept == "work" else shutil.copy)(out / kept, tmp_path / kept)
    (tmp_path / "tiny.toml").write_text(file.read_text().replace("[0, 1]", "[0, 1, 2]"))
    status, _, error = sisr("study", tmp_path / "tiny.toml", "--out", tmp_path)
    assert status == 2
    assert "started with another variants.plain.seeds" in error


def test_a_users_file_is_not_overwritten(done, sisr, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    assert sisr("study", done[0], "--out", tmp_path)[0] == 2
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_the_record_gets_no_checkpoints_and_can_be_reported(done, sisr, tmp_path, monkeypatch):
    file, out = done
    monkeypatch.chdir(file.parent)
    monkeypatch.setattr(running, "RECORD", tmp_path)
    assert sisr("study", file, "--out", kept := tmp_path / "studies/tiny")[0] == 0
    assert sorted(path.name for path in kept.iterdir()) == ["curves.csv", "provenance.json", "scores.csv"]
    assert same_rows(kept, out)
    assert sisr("report", kept, "--out", tmp_path / "report")[0] == 0
    assert "1 run that diverged" in (tmp_path / "report/README.md").read_text("utf-8")


def test_two_ranks_give_the_rows_of_one(done, tmp_path):
    file, out = done
    assert torchrun(["study", file, "--out", tmp_path, "--device", "cpu"]).count("paired comparisons") == 1
    assert load_study(tmp_path).scores["psnr"].to_numpy() == pytest.approx(
        load_study(out).scores["psnr"], abs=1e-3
    )
