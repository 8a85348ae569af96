import pytest
import torch
from torch import nn

from bench import Method
from bench.data.datasets import open_dataset
from bench.inference import timing
from bench.inference.run import load_runners
from bench.journal import Journal
from bench.loading import find_methods

devices = pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)


def small(title, calls):
    def build(scale):
        network = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1), nn.PixelShuffle(2))
        network.register_forward_hook(lambda *_: calls.append(title))
        return network

    return Method(title, build, halo=1)


def timed(photos, device, calls):
    runners = load_runners(find_methods([small("a", calls), small("b", calls)], None), [2], device)
    return timing.time_models(runners, [open_dataset(photos)], Journal()).timings


@devices
def test_counts_are_those_worked_by_hand(photos, device):
    row = timed(photos, device, []).iloc[0]
    assert (row["parameters"], row["macs"]) == (3 * 12 * 9 + 12, 3 * 12 * 9 * 48 * 55)
    assert 0 < row["min_s"] <= row["median_s"] <= row["max_s"]
    assert row["peak_mb"] >= 2 * 12 * 48 * 55 * 4 / 1e6  # The shuffle's input and output.
    assert (row["precision"], "CPU" in row["device"]) == ("float32", device == "cpu")


def test_warm_ups_are_dropped_and_runs_interleaved(photos, monkeypatch):
    clock, calls = iter(range(99)), []
    monkeypatch.setattr(timing, "seconds", lambda work, device: work() or next(clock) * 4e-3)
    rows = timed(photos, "cpu", calls)
    assert "".join(calls).count("aaaabbbb") == 13
    # Ticks 0 and 1 sized the pass, 2 to 7 warmed up; each pass covers four pictures.
    assert list(rows["min_s"]) == pytest.approx([8e-3, 9e-3])
    assert list(rows["median_s"]) == pytest.approx([17e-3, 18e-3])
    assert list(rows["runs"]) == [10, 10]


def test_a_slow_set_is_timed_on_one_named_picture(photos, monkeypatch):
    monkeypatch.setattr(timing, "seconds", lambda work, device: 2.0)
    row = timed(photos, "cpu", []).iloc[0]
    assert (row["image"], row["images"], row["runs"], row["median_s"]) == ("chelsea", 1, 3, 2.0)


@devices
def test_peak_memory_counts_what_is_alive_at_once(device):
    def work():
        x = torch.zeros(2**18, device=device)
        for _ in range(5):
            x = (x + 1).relu_()

    assert timing.peak_bytes(work, torch.device(device)) == 2 * 2**20


def test_a_large_cost_is_stated_without_an_exponent(monkeypatch, capsys):
    monkeypatch.setattr(timing, "seconds", lambda *_: 2 * 64 * 64 * 9 * 256**2 / 77e9)
    timing.state_cost(206.4e15, "Training", torch.device("cpu"))
    assert "206 PFLOP, about 745 hours at the 77.0 GFLOP/s" in capsys.readouterr().err
