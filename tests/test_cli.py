import subprocess
import sys

import pytest

from bench.catalog import CATALOG
from bench.training.checkpoint import CHECKPOINT


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval vsdr", "did you mean vdsr?"),
        ("eval bicubic --data nowhere", "nowhere: no such file, folder or named set"),
        ("eval bicubic --protocol matlab", "unknown protocol 'matlab'"),
        ("eval bicubic --metric lpips", "unknown metric 'lpips'"),
        ("eval bicubic --format xml", "'xml' is not one of"),
        ("eval bicubic --device tpu", "unknown device 'tpu'"),
        ("eval bicubic --device cuda:99", "not available"),
        ("eval egan --scale 5", "egan has no x5"),
        ("eval bicubic Bicubic", "two of the methods"),
        ("eval", "Missing argument"),
        ("data Set6", "Set6: no such set"),
        ("check nowhere --against nowhere", "nowhere: not a finished results folder"),
        ("reproduce --method mine", "not in `sisr list`"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(sisr, arguments, cause):
    status, output, error = sisr(*arguments.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_a_training_run_is_not_taken_for_results(sisr, tmp_path):
    (tmp_path / CHECKPOINT).touch()
    status, _, error = sisr("report", tmp_path, "--out", tmp_path / "report")
    assert (status, "holds a training run" in error) == (2, True)


def test_a_folder_that_cannot_be_written_is_named(sisr, photos):
    status, _, error = sisr("eval", "bicubic", "--data", photos, "--out", photos / "coffee.png" / "out")
    assert (status, error.count("\n")) == (2, 1)
    assert "coffee.png/out" in error


def test_list_names_every_method_without_heavy_imports():
    script = "import sys, bench.cli; bench.cli.run(['list']); print({'torch', 'numpy'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(name in output for name in CATALOG)
    assert output.endswith("set()\n")


def test_a_quiet_command_exits_without_a_word(photos):
    command = [sys.executable, "-m", "bench", "time", "bicubic", "--data", photos]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
