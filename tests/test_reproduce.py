import filecmp
import shutil
import subprocess
from pathlib import Path

import pytest

from bench import loading, protocol, results
from bench.metrics import scorer
from bench.results import RECORD

REPORTS = Path(__file__).parents[1] / "reports"


@pytest.fixture
def gate(sisr, data_dir, tmp_path):
    """The command behind `nox -s regression`, on one method."""
    return lambda method="egan": sisr("reproduce", "--strict", "--method", method, "--out", tmp_path)[:2]


def test_the_gate_passes_untouched(gate, tmp_path):
    status, summary = gate()
    assert status == 0
    assert "Compared 15 rows" in summary
    assert len(results.load(tmp_path).scores) == 15


def test_the_gate_fails_when_one_weight_moves(gate, monkeypatch):
    load = loading.load_strictly

    def nudged(network, state, path):  # After the file is read, so its checksum cannot give it away.
        state["tail.weight"][1, 0, 1, 1] += 0.05
        load(network, state, path)

    monkeypatch.setattr(loading, "load_strictly", nudged)
    status, summary = gate()
    assert status == 1
    assert "PSNR (dB) of egan on Set5" in summary


def test_the_gate_fails_when_the_resize_changes(gate, monkeypatch):
    resize = protocol.imresize
    monkeypatch.setattr(
        protocol, "imresize", lambda image, scale, edges: resize(image, scale, edges="replicate")
    )
    assert gate()[0] == 1


def test_the_gate_fails_when_a_metric_changes(gate, monkeypatch):
    ssim = scorer.ssim
    monkeypatch.setattr(scorer, "ssim", lambda *pair: ssim(*pair) + 1e-4)
    status, summary = gate("bicubic")
    assert status == 1
    assert "SSIM of bicubic" in summary


def test_the_gate_fails_when_weights_go_missing(gate, monkeypatch):
    monkeypatch.setattr("bench.reproduce.has_weights", lambda source, scale: scale != 3)
    assert gate()[0] == 1


def test_offline_with_an_empty_cache_it_measures_samples(sisr, tmp_path, monkeypatch):
    monkeypatch.setenv("SISR_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    before = (RECORD / "scores.csv").read_bytes()
    status, summary, error = sisr(
        "reproduce", "--method", "bicubic", "--method", "vdsr", "--out", tmp_path / "out"
    )
    assert status == 0
    assert "'samples' instead" in error
    assert "Compared 15 rows" in summary
    measured = results.load(tmp_path / "out").scores
    assert (set(measured["dataset"]), set(measured["method"])) == ({"samples"}, {"bicubic"})
    assert "31.34" in (tmp_path / "out/table4.md").read_text()
    assert (RECORD / "scores.csv").read_bytes() == before


def test_the_committed_tables_are_those_of_the_record(sisr, tmp_path):
    assert sisr("report", RECORD, "--out", tmp_path)[0] == 0
    tables = sorted(path.name for path in tmp_path.iterdir() if path.suffix in (".md", ".tex"))
    assert tables == sorted(path.name for path in REPORTS.iterdir() if path.suffix in (".md", ".tex"))
    assert filecmp.cmpfiles(tmp_path, REPORTS, tables, shallow=False)[0] == tables


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_committed_report_compiles(tmp_path):
    folder = shutil.copytree(REPORTS, tmp_path / "reports")
    done = subprocess.run(["pdflatex", "-halt-on-error", "report.tex"], cwd=folder, capture_output=True)
    assert done.returncode == 0
    assert b"Overfull \\hbox" not in done.stdout
