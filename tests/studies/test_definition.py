import re
import subprocess
import sys

import pytest

from bench.errors import InputError
from bench.report.printed import dual_losses, egan_table
from bench.studies import shipped
from bench.studies.definition import find_study, read_study
from bench.studies.plan import plan

FILE = """
method = "egan"
seeds = [0, 1, 2]
test = "Set5"
steps = 10
switches = { width = 4, depth = 1 }
[variants]
a = {}
b = { flops = 1e9, switches = { levels = 1, depth = 2 } }
[[compare]]
better = "a"
worse = "b"
[full]
steps = 99
switches = { width = 8 }
variants.b.rate = 0.5
"""


def test_layers_and_a_file_saved_on_windows(tmp_path):
    (path := tmp_path / "mine.toml").write_text(FILE, "utf-8-sig", newline="\r\n")
    small, full = read_study(path), read_study(path, full=True)
    assert (small.name, full.name) == ("mine", "mine-full")
    assert [(v.steps, v.flops, v.rate) for v in small.variants.values()] == [
        (10, None, None),
        (None, 1e9, None),
    ]
    assert [(v.steps, v.flops, v.rate) for v in full.variants.values()] == [
        (99, None, None),
        (None, 1e9, 0.5),
    ]
    assert full.variants["b"].switches == {"width": 8, "depth": 2, "levels": 1}


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("test =", "tset =", "unknown key 'tset'; did you mean test?"),
        ("flops", "flop", "unknown key 'variants.b.flop'"),
        ("steps = 99", "step = 99", "unknown key 'full.step'"),
        ("levels", "levls", "variants.b: egan has no switch 'levls'"),
        ("levels = 1", "levels = 7", "levels=7"),
        ('"egan"', '"egn"', "did you mean egan?"),
        ('worse = "b"', 'worse = "c"', "'c' is not among the variants"),
        ('worse = "b"', 'worse = "b"\nby = { Set6 = 1 }', "'Set6'"),
        ("variants.b.rate", "variants.c.rate", "full.variants: 'c'"),
        ("[0, 1, 2]", "[0, 1, 1]", "listed twice"),
        ("a = {}", "a = { seeds = [5] }", "the same seeds"),
        ("a = {}", 'a = { after = "b" }', "earlier trained variants"),
        ("a = {}", 'a = {}\n"../c" = {}', "../c"),
        ("steps = 10", "steps = 10\nflops = 1", "not both"),
        ("steps = 10", "", "needs steps or flops"),
        ("steps = 10", "steps = ten", "line 5"),
        ("1e9", "10", "buys no step"),
        ("steps = 10", 'steps = 10\nmetrics = ["psnr", "lpips"]', "lpips"),
    ],
)
def test_a_mistake_is_named_before_any_training(sisr, tmp_path, old, new, named):
    (path := tmp_path / "mine.toml").write_text(FILE.replace(old, new))
    status, _, error = sisr("study", path, "--out", tmp_path / "out")
    assert (status, error.count("\n")) == (2, 1)
    assert error.startswith(f"sisr: {path}: ")
    assert named in error
    assert not (tmp_path / "out").exists()


def test_full_needs_its_table(tmp_path):
    (path := tmp_path / "mine.toml").write_text(FILE.partition("[full]")[0])
    with pytest.raises(InputError, match=re.escape("no [full] table")):
        read_study(path, full=True)


def test_reading_a_file_needs_no_torch():
    code = "import sys, bench.studies.definition as d; d.read_study(d.find_study('egan-table1'))"
    subprocess.run([sys.executable, "-c", f"{code}; sys.exit('torch' in sys.modules)"], check=True)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("name", shipped())
def test_shipped_studies_fit_the_real_methods(name, full):
    study = read_study(find_study(name), full)
    assert plan(study, costed=False).keys() == study.variants.keys()
    assert all(len(study.seeds(one.better[0])) >= 3 for one in study.compare)


def test_equal_compute_buys_each_network_a_thousand_steps():
    for planned in plan(read_study(find_study("equal-compute"))).values():
        assert planned.job.steps >= 1000
        assert planned.flops == pytest.approx(3e14, rel=1e-3)


def test_claimed_sizes_are_the_printed_ones():
    dual = [one.by["Set5"] for one in read_study(find_study("dual-table1")).compare if one.by]
    loss = list(dual_losses().values())
    assert dual == pytest.approx([*loss, loss[0] + loss[1] - loss[2]])
    psnr = [value.number for value in egan_table(1).values()]
    steps = [size for one in read_study(find_study("egan-table1")).compare for size in one.by.values()]
    assert steps == pytest.approx([later - earlier for earlier, later in zip(psnr, psnr[2:], strict=False)])
