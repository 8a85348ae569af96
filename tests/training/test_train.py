from dataclasses import replace

import pandas as pd
import pytest
import torch

from bench import evaluate
from bench.catalog import CATALOG
from bench.inference.run import load_runners
from bench.loading import find_method
from bench.training import repeat
from bench.training.checkpoint import load_checkpoint
from bench.weights import read_tensors, read_weights
from tests.processes import kill_when, torchrun

TINY_EGAN = ["egan", *("--set", "width=16", "--set", "depth=1", "--set", "discriminator_width=4")]
TINY_GAN = ["--set", "vgg=random", "--set", "discriminator_width=4"]


@pytest.fixture
def command(photos):
    def build(out, *arguments, scale=4):
        common = ["--data", photos, "--validation", photos / "coffee.png", "--patch", 8, "--device", "cpu"]
        return ["train", *arguments, "--scale", scale, "--out", out, *common]

    return build


def assert_same(one, other, **tolerances):
    torch.testing.assert_close(read_tensors(one)[0], read_tensors(other)[0], **tolerances)


@pytest.mark.parametrize(
    ("stages", "killed_in"), [(["pretrain"], 0), (["discriminator", "adversarial"], 1)], ids=str
)
def test_a_killed_run_ends_bit_identical(sisr, command, tmp_path, stages, killed_in):
    arguments = [*TINY_EGAN, "--steps", 44, "--batch", 2, *(f"--stage={stage}" for stage in stages)]
    killed = tmp_path / "killed"

    def halfway():
        checkpoint = load_checkpoint(killed)
        return checkpoint and (checkpoint.progress.stage, checkpoint.progress.step) >= (killed_in, 5)

    assert kill_when(halfway, command(killed, *arguments, "--save-every", 0))[0] == -9
    assert not (killed / "model.safetensors").exists()
    assert f"Resuming '{stages[killed_in]}'" in sisr(*command(killed, *arguments))[2]
    sisr(*command(tmp_path / "whole", *arguments))
    assert (killed / "model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()
    assert_same(killed / "checkpoint.safetensors", tmp_path / "whole/checkpoint.safetensors", rtol=0, atol=0)
    logs = (pd.read_csv(tmp_path / run / "log.csv").drop(columns="seconds") for run in ("killed", "whole"))
    pd.testing.assert_frame_equal(*logs)


def test_two_ranks_train_as_one(sisr, command, tmp_path):
    # Batch 3 gives the ranks unequal shares; the stages bring dual nets, a discriminator and a frozen VGG.
    arguments = [
        "dualreg@gan",
        *TINY_GAN,
        "--set",
        "width=16",
        "--set",
        "blocks=2",
        "--set",
        "adv_steps=40000",
    ]
    arguments += ["--steps", 8, "--batch", 3, "--precision", "float32", "--optimizer", "sgd", "--rate", 0.1]
    torchrun(command(tmp_path / "two", *arguments))
    sisr(*command(tmp_path / "one", *arguments))
    assert_same(tmp_path / "one/model.safetensors", tmp_path / "two/model.safetensors", rtol=0, atol=1e-5)
    one, two = (pd.read_csv(tmp_path / run / "log.csv").drop(columns="seconds") for run in ("one", "two"))
    assert set(one["stage"]) == {"pretrain", "adversarial"}
    pd.testing.assert_frame_equal(one, two, rtol=1e-3)


TRAINABLE = [name for name in CATALOG if find_method(name).method.recipes]


@pytest.mark.parametrize("name", TRAINABLE)
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_the_last_stage_of_every_recipe_runs_and_can_be_scored(sisr, command, photos, tmp_path, name, recipe):
    stages = [stage for stage in find_method(name).method.recipes[recipe](4) if not stage.unpaired]
    extra = TINY_GAN if name in ("srgan", "dualreg@gan") else TINY_EGAN[3:] if name == "egan" else []
    arguments = [name, *extra, "--set", "width=16", "--recipe", recipe, "--stage", stages[-1].name]
    status, _, error = sisr(*command(tmp_path, *arguments, "--steps", 2, "--batch", 2))
    assert status == 0, error
    logged = pd.read_csv(tmp_path / "log.csv")["val_psnr"].iloc[-1]
    assert evaluate(tmp_path, photos / "coffee.png")["psnr"][0] == pytest.approx(logged, abs=1e-3)


def test_a_short_run_beats_bicubic_and_states_its_cost(sisr, command, photos, tmp_path):
    sisr(*command(tmp_path, "espcn", "--steps", 300, scale=2))
    scores = evaluate([tmp_path, "bicubic"], photos).groupby("method")["psnr"].mean()
    assert scores[tmp_path.name] > scores["bicubic"] + 0.3
    (stage,) = read_weights(tmp_path / "model.safetensors")[1].training
    first, rest = 25 * 64, 9 * 64 * 32 + 9 * 32 * 4  # The first layer needs no gradient for its input.
    assert stage.flops == 300 * stage.batch * 8**2 * (4 * first + 6 * rest)


def test_adaptation_runs_only_with_unpaired_pictures(sisr, command, photos, tmp_path):
    arguments = ["dualreg", "--set", "width=16", "--set", "blocks=2", "--steps", 2, "--stage", "adapt"]
    assert "need each other" in sisr(*command(tmp_path, *arguments))[2]
    assert sisr(*command(tmp_path, *arguments, "--unpaired", photos))[0] == 0
    assert (pd.read_csv(tmp_path / "log.csv")["unpaired"] > 0).all()


def test_a_diverging_run_stops_and_keeps_its_last_good_checkpoint(sisr, command, tmp_path):
    arguments = ["srcnn", "--steps", 50, "--optimizer", "sgd", "--rate", 1e9, "--save-every", 0]
    status, _, error = sisr(*command(tmp_path, *arguments))
    assert (status, error.count("\n")) == (2, 1)
    assert "last good state" in error
    checkpoint = load_checkpoint(tmp_path)
    assert checkpoint.progress.step > 0
    assert all(x.isfinite().all() for x in checkpoint.tensors.values())
    assert not (tmp_path / "model.safetensors").exists()


def test_a_folder_holds_one_run(sisr, command, tmp_path):
    sisr(*command(tmp_path, "espcn", "--steps", 1))
    before = (tmp_path / "model.safetensors").read_bytes()
    assert "already finished" in sisr(*command(tmp_path, "espcn", "--steps", 1))[2]
    assert "another steps" in sisr(*command(tmp_path, "espcn", "--steps", 2))[2]
    errors = [
        sisr(*command(tmp_path, "espcn", "--steps", 1, "--precision", p))[2] for p in ("float32", "bfloat16")
    ]
    assert sum("another precision" in error for error in errors) == 1
    (tmp_path / "checkpoint.safetensors").unlink()
    assert "not from this run" in sisr(*command(tmp_path, "espcn", "--steps", 2))[2]
    assert (tmp_path / "model.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("egan --set widht=8", "no switch 'widht'"),
        ("egan --set skips=4", "--set skips=4"),
        ("egan --set width=wide", "--set width=wide"),
        ("egan --set width", "KEY=VALUE"),
        ("egan --recipe slow", "no recipe 'slow'"),
        ("egan --stage warmup", "no stage 'warmup'"),
        ("egan --stage discriminator", "trains the network itself"),
        ("bicubic", "nothing to train"),
    ],
)
def test_bad_usage_is_named(sisr, command, tmp_path, arguments, cause):
    status, _, error = sisr(*command(tmp_path, *arguments.split()))
    assert status == 2
    assert cause in error


@pytest.mark.parametrize("option", ["--data", "--validation"])
def test_a_test_set_is_neither_trained_on_nor_watched(sisr, command, data_dir, tmp_path, option):
    status, _, error = sisr(*command(tmp_path, "espcn", "--steps", 1), option, "Set5")
    assert status == 2
    assert "is a copy of the test picture" in error


def test_exported_weights_carry_a_history_that_replays_exactly(sisr, data_dir, tmp_path):
    common = ["espcn", "--data", "samples", "--steps", 3, "--device", "cpu"]
    sisr("train", *common, "--scale", 4, "--out", tmp_path / "x4")
    sisr("train", *common, "--scale", 2, "--out", tmp_path / "x2", "--init", tmp_path / "x4", "--seed", 5)
    assert sisr("export", tmp_path / "x2", tmp_path / "shipped.safetensors")[0] == 0
    state, header = read_weights(tmp_path / "shipped.safetensors")
    assert {x.dtype for x in state.values()} == {torch.float16}
    assert [(stage.scale, stage.seed) for stage in header.training] == [(4, 0), (2, 5)]

    source = replace(find_method("espcn"), file=tmp_path / "shipped.safetensors")
    (again,) = repeat.retrained(load_runners([source], [2], "cpu"), tmp_path / "again")
    original = read_weights(tmp_path / "x2/model.safetensors")[0]
    torch.testing.assert_close(again.model.network.state_dict(), original, rtol=0, atol=0)


def test_an_export_replaces_only_an_earlier_export(sisr, command, tmp_path):
    run, shipped = tmp_path / "run", tmp_path / "shipped.safetensors"
    sisr(*command(run, "srcnn", "--set", "width=8", "--steps", 1, scale=2))
    assert [sisr("export", run, shipped)[0] for _ in range(2)] == [0, 0]
    for target in (run / "checkpoint.safetensors", run / "pretrain.safetensors"):
        before = target.read_bytes()
        status, _, error = sisr("export", run, target)
        assert (status, "not an earlier export" in error, target.read_bytes()) == (2, True, before)


def test_a_runs_weights_bring_their_name_scale_and_switches(sisr, command, photos, tmp_path):
    run = tmp_path / "retrained"
    sisr(*command(run, "srcnn", "--set", "width=8", "--steps", 1, scale=2))
    rows = evaluate([run, run / "pretrain.safetensors"], photos)
    assert set(zip(rows["method"], rows["scale"], strict=True)) == {
        ("retrained", 2),
        ("retrained@pretrain", 2),
    }
    assert set(evaluate("srcnn", photos, weights=run)["method"]) == {"srcnn@retrained (own)"}
    assert sisr(*command(tmp_path / "more", "srcnn", "--init", run, "--steps", 1, scale=2))[0] == 0
    assert "another network" in sisr("eval", "bicubic", "--weights", run)[2]


def test_a_start_from_outside_weights_stays_in_the_provenance(sisr, command, photos, tmp_path):
    torch.save(find_method("espcn").method.build(4).state_dict(), tmp_path / "theirs.pth")
    sisr(*command(tmp_path / "run", "espcn", "--init", tmp_path / "theirs.pth", "--steps", 1))
    assert "whatever theirs.pth" in sisr("eval", tmp_path / "run", "--data", photos)[1]
