import io
import json
import shutil
import signal

import pandas as pd
import pytest
import torch
from torch import nn

from bench import InputError, evaluate, results
from bench.files import exclusive
from bench.inference.run import Runner
from tests.processes import kill_when, torchrun


def net(seed):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Conv2d(3, 12, 1), nn.BatchNorm2d(12), nn.Sigmoid(), nn.PixelShuffle(2))


def journal_rows(out):
    return sum(path.read_text().count("psnr") for path in out.glob(".unfinished/*/*.jsonl"))


def test_a_module_is_scored_in_evaluation_mode_and_left_as_it_was(photos):
    module = net(0)
    first = evaluate(module, photos, 2)
    assert module.training
    assert module[0].weight.requires_grad
    assert list(first.columns) == ["method", "dataset", "scale", "image", "psnr", "ssim", "ifc"]
    pd.testing.assert_frame_equal(first, evaluate(module.eval(), photos, 2))


def test_stored_rows_read_back_exactly_whatever_the_names(photos, tmp_path):
    for name in ("001", "NA", "=1+1", "'q", 'a,"b"'):
        shutil.copy(photos / "coffee.png", tmp_path / f"{name}.png")
    rows = evaluate("bicubic", tmp_path, [2, 3], metrics=["psnr", "gmsd"], out=tmp_path / "out")
    pd.testing.assert_frame_equal(results.load(tmp_path / "out").scores, rows, check_exact=True)
    assert ",=1+1" not in (tmp_path / "out/scores.csv").read_text()


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_run_resumes_and_gives_the_same_rows(sisr, tmp_path, how, status):
    command = [
        "eval",
        "bicubic",
        "--data",
        "samples",
        "--scale",
        2,
        "--scale",
        3,
        "--scale",
        4,
        "--format",
        "csv",
    ]
    ended, error = kill_when(lambda: journal_rows(tmp_path) >= 2, [*command, "--out", tmp_path], how)
    assert ended == status
    assert "Traceback" not in error
    assert not (tmp_path / "scores.csv").exists()
    _, resumed, error = sisr(*command, "--out", tmp_path)
    assert "Resuming" in error
    assert resumed == sisr(*command)[1]
    assert journal_rows(tmp_path) == 0


def test_rows_of_other_weights_are_never_resumed(photos, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(results, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            evaluate(net(0), photos, 2, out=tmp_path)
    assert journal_rows(tmp_path) == 4
    pd.testing.assert_frame_equal(evaluate(net(1), photos, 2, out=tmp_path), evaluate(net(1), photos, 2))


def test_a_finished_run_is_measured_afresh(photos, tmp_path, monkeypatch):
    evaluate("bicubic", photos, out=tmp_path)
    monkeypatch.setattr(Runner, "__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        evaluate("bicubic", photos, out=tmp_path)
    assert len(results.load(tmp_path).scores) == 4


def test_a_folder_gains_cells_but_never_mixes_protocols_or_weights(photos, tmp_path):
    evaluate(net(0), photos, 2, out=tmp_path)
    evaluate("bicubic", photos, 2, out=tmp_path)
    assert len(results.load(tmp_path).scores) == 8
    with pytest.raises(InputError, match="holds classic scores"):
        evaluate("bicubic", photos, 2, protocol="rgb", out=tmp_path)
    with pytest.raises(InputError, match="other weights"):
        evaluate(net(1), photos / "coffee.png", 2, out=tmp_path)


def test_somebody_elses_scores_file_is_left_alone(photos, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        evaluate("bicubic", photos, out=tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_two_runs_cannot_share_a_folder(sisr, photos, tmp_path):
    with exclusive(tmp_path):
        status, _, error = sisr("eval", "bicubic", "--data", photos, "--out", tmp_path)
    assert (status, error) == (2, f"sisr: {tmp_path}: another run is writing to this folder\n")


def test_two_ranks_give_the_rows_of_one(sisr, photos, tmp_path):
    command = [
        "eval",
        "bicubic",
        "egan",
        "--data",
        photos,
        "--scale",
        2,
        "--device",
        "cpu",
        "--format",
        "csv",
    ]
    assert torchrun([*command, "--out", tmp_path]) == sisr(*command)[1]
    assert len(results.load(tmp_path).scores) == 8


def test_csv_and_json_carry_the_same_rows(sisr, photos):
    command = ["eval", "BICUBIC", "--data", photos, "--format"]
    from_csv = pd.read_csv(io.StringIO(sisr(*command, "csv")[1]))
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(sisr(*command, "json")[1])), from_csv, rtol=1e-14)
    assert list(from_csv["psnr"]) == pytest.approx(list(evaluate("bicubic", photos)["psnr"]), rel=1e-14)


def test_a_folder_never_loses_a_metric_or_a_namesakes_rows(photos, tmp_path):
    out = tmp_path / "out"
    evaluate("bicubic", photos, out=out)
    with pytest.raises(InputError, match="has psnr, ifc, which would be lost"):
        evaluate("bicubic", photos, metrics="ssim", out=out)
    namesake = shutil.copytree(photos, tmp_path / photos.name, ignore=shutil.ignore_patterns("camera*"))
    with pytest.raises(InputError, match="over other pictures"):
        evaluate("bicubic", namesake, out=out)


def test_timings_go_with_the_weights_that_they_timed(sisr, photos, tmp_path):
    (tmp_path / "net.py").write_text("from tests.test_evaluation import net\nNet = lambda: net(0)")
    method, common = f"{tmp_path}/net.py:Net", ["--data", photos, "--scale", 2, "--out", tmp_path / "out"]
    sisr("time", method, *common)
    sisr("eval", method, *common)
    assert len(results.load(tmp_path / "out").timings) == 1
    torch.save(net(1).state_dict(), tmp_path / "new.pth")
    assert "will be replaced" in sisr("eval", method, *common, "--weights", tmp_path / "new.pth")[2]
    assert results.load(tmp_path / "out").timings.empty


def test_a_network_that_pads_to_large_windows_is_accepted():
    class Padded(nn.Module):
        def forward(self, x):
            padded = nn.functional.pad(x, (0, -x.shape[3] % 64, 0, -x.shape[2] % 64), mode="reflect")
            return nn.functional.interpolate(padded[..., : x.shape[2], : x.shape[3]], scale_factor=4)

    assert evaluate(Padded(), "samples", metrics="psnr")["psnr"].min() > 20
