import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from baselines.srgan import Discriminator
from bench.catalog import CATALOG
from bench.loading import find_method
from bench.training import loop, run
from bench.training.checkpoint import load_checkpoint
from bench.training.replay import WARM_UPS, replayable
from bench.weights import read_tensors
from tests.processes import kill_when, torchrun

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

JUDGE = "--stage adversarial --set discriminator_width=4"
RUNS = [
    *(f"{name} --stage pretrain" for name in CATALOG if "@retrained" in name),
    *(f"{name} --stage pretrain" for name in ("espcn", "drcn", "srresnet", "egan", "dualreg")),
    "dualreg --stage adapt --unpaired samples --set dual=bicubic --blur 1 --noise 5",
    f"egan {JUDGE}",
    f"srgan {JUDGE} --set vgg=random",
    f"dualreg@gan {JUDGE} --set vgg=random",
]


@pytest.fixture
def command(photos):
    def build(out, arguments, device):
        sizes = ["--set", "width=16", "--scale", 4, "--patch", 8, "--batch", 2, "--precision", "float32"]
        data = ["--data", photos, "--validation", photos / "coffee.png"]
        return ["train", *arguments.split(), *sizes, *data, "--out", out, "--device", device]

    return build


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.append((func, tree_map_only(torch.Tensor, lambda x: tuple(x.shape), (args, kwargs))))
        return func(*args, **(kwargs or {}))


def test_every_method_that_trains_is_among_the_runs():
    trained = {name for name in CATALOG if find_method(name).method.recipes}
    assert trained - {arguments.split()[0] for arguments in RUNS} == {"egan@pretrain"}


@pytest.mark.parametrize("arguments", RUNS)
def test_our_steps_do_the_same_each_time_and_never_ask_the_host(
    sisr, command, tmp_path, arguments, monkeypatch
):
    steps, backpropagate = [], loop.Loop._backpropagate

    def watched(*given):
        with Operations() as operations:
            losses = backpropagate(*given)
        steps.append(operations.seen)
        return losses

    monkeypatch.setattr(loop.Loop, "_backpropagate", watched)
    monkeypatch.setattr("bench.training.winograd.ONLY_AVX2", False)
    assert sisr(*command(tmp_path, arguments, "cpu"), "--steps", WARM_UPS + 2)[0] == 0
    assert steps[-2] == steps[-1]
    with_the_host = {torch.ops.aten._local_scalar_dense.default, torch.ops.aten.lift_fresh.default}
    assert not with_the_host & {operation for operation, _ in steps[-1]}


def test_a_users_code_is_never_replayed():
    class Own(nn.Module):
        pass

    egan = find_method("egan").method.build(2)
    assert replayable("egan", [egan, Discriminator(4)])
    assert not replayable("egan", [egan, Own()])
    assert not replayable("mine.py:build", [egan])


def assert_alike(one, other):
    logs = (pd.read_csv(folder / "log.csv").drop(columns="seconds") for folder in (one, other))
    pd.testing.assert_frame_equal(*logs, rtol=1e-3, atol=1e-6)
    weights = (read_tensors(folder / "model.safetensors")[0] for folder in (one, other))
    torch.testing.assert_close(*weights, rtol=1e-3, atol=1e-4)


@gpu
@pytest.mark.parametrize("arguments", RUNS)
def test_a_replayed_run_is_the_ordinary_one(sisr, command, tmp_path, arguments, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    options = ["--steps", 8, "--optimizer", "sgd", "--rate", 0.1, "--validate-every", 4]
    status, _, error = sisr(*command(tmp_path / "replayed", arguments, "cuda"), *options)
    assert status == 0, error
    monkeypatch.setattr(run, "replayable", lambda *given: False)
    sisr(*command(tmp_path / "ordinary", arguments, "cuda"), *options)
    assert_alike(tmp_path / "replayed", tmp_path / "ordinary")


@gpu
def test_a_gpu_trains_as_the_cpu_does_when_killed_or_shared(sisr, command, tmp_path):
    def espcn(folder, device):
        return [*command(tmp_path / folder, "espcn", device), "--steps", 40]

    def begun():
        checkpoint = load_checkpoint(tmp_path / "killed")
        return checkpoint and checkpoint.progress.step > WARM_UPS + 2

    sisr(*espcn("cpu", "cpu"))
    kill_when(begun, [*espcn("killed", "cuda"), "--save-every", 0])
    assert "Resuming" in sisr(*espcn("killed", "cuda"))[2]
    assert_alike(tmp_path / "killed", tmp_path / "cpu")
    torchrun(espcn("shared", "cuda"))
    assert_alike(tmp_path / "shared", tmp_path / "cpu")
