import json
import subprocess
import sys
from math import inf, nan

import pytest
from scipy import stats

from bench.errors import InputError
from bench.report.terminal import format_scores, format_timings


def test_summary_has_the_interval_and_only_the_metrics_asked_for(make, five, row):
    text = format_scores([make({"net": five(30)})], "markdown")
    margin = stats.t.ppf(0.975, 4) * stats.sem(five(30))
    assert row(text, "net")[:5] == ["net", "Set5", "×4", "5", f"30.00 ±{margin:.2f}"]
    assert "classic protocol" in text
    assert "IFC" not in text


def test_a_mean_says_what_it_left_out_and_is_not_ranked_against_fuller_ones(make, five, row):
    text = format_scores([make({"a": [40, 42, inf, nan, 44], "b": five(30), "c": five(29)})], "markdown")
    psnr, ssim = row(text, "a")[4:]
    assert psnr.startswith("42.00 ±")
    assert row(text, "b")[4].startswith("**30.00**")
    assert "Mean over 3 of 5 pictures. Left out: 1 identical to the reference" in text
    assert "1 with an undefined score" in text
    assert "Not ranked" in text
    assert ssim.startswith("1.0000")


def test_identical_pictures_count_in_no_metric(make, row):
    assert row(format_scores([make({"a": [20, inf]}, "own")], "markdown"), "a")[4:] == ["20.00ᵃ", "0.5000ᵃ"]
    assert row(format_scores([make({"a": [inf]}, "own")], "markdown"), "a")[4:] == ["–ᵃ", "–ᵃ"]


def test_lower_is_better(make, five, row):
    text = format_scores([make({"a": five(30), "b": five(29)}, gmsd={"a": 0.2, "b": 0.1})], "markdown")
    assert [row(text, name)[-1][:2] for name in "ab"] == ["0.", "**"]


def test_each_protocol_has_its_own_row(make, five, row):
    both = [make({"a": five(30)}), make({"a": five(28)}, protocol="rgb")]
    text = format_scores(both, "markdown")
    assert [row(text, name)[5][:5] for name in ("classic", "rgb")] == ["30.00", "28.00"]
    assert [r["protocol"] for r in json.loads(format_scores(both, "json"))] == ["classic"] * 5 + ["rgb"] * 5


def test_rows_keep_full_precision(make):
    results = [make({"=1+1": [100 / 3, inf]}, "own")]
    lines = format_scores(results, "csv").splitlines()
    assert lines[0] == "method,dataset,scale,image,psnr,ssim,ifc,protocol"
    assert lines[1].startswith(f"'=1+1,own,4,im0,{100 / 3!r},")
    first, second = json.loads(format_scores(results, "json"), parse_constant=pytest.fail)
    assert (first["method"], first["psnr"], first["ifc"], second["psnr"]) == ("=1+1", 100 / 3, None, "inf")
    with pytest.raises(InputError, match="xml"):
        format_scores(results, "xml")


def test_timings_need_no_scores(make, row):
    results = make({}, times={"a": (0.5, "CPU A", ""), "b": (2.0, "GPU B", "bird")})
    results.timings.loc[1, "macs"] = nan
    text = format_timings(results, "markdown")
    assert row(text, "a")[3:] == ["5", "10", "0.500", "0.450", "0.600", "50.0", "50.0", "30.0"]
    assert (row(text, "b")[3], row(text, "b")[-2]) == ("bird", "–ᵇ")
    assert text.index("CPU A (float32, 1 thread)") < text.index("GPU B") < text.index("stood for the set")
    assert json.loads(format_timings(results, "json"))[1]["macs"] is None


def test_tables_load_no_slow_library():
    code = "import sys, bench.check; print({'torch', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
