import csv
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

from bench.errors import InputError
from bench.provenance import Training
from bench.report import record
from bench.report.document import write_report
from bench.report.printed import egan_table
from bench.report.record import beside_record
from bench.results import RECORD, overlay, save

HOSTILE = ["my_net & 50%", "a|b", "=1+1", "*x*", "<b>", "[1]", "café 写真", '_$\\x{#}$^~"`', "łßñ\nline"]


@pytest.fixture
def report(tmp_path):
    def write(*results, **options):
        return {
            p.name: p.read_text("utf-8", "replace")
            for p in write_report(results, tmp_path / "out", **options)
        }

    return write


def test_table4_and_its_companion(make, five, report, row):
    files = report(overlay(make({"srcnn": five(30.5), "vdsr": five(31.3)}), make({"vdsr": five(28)}, "own")))
    text = files["table4.md"]
    _, _, _, srcnn, vdsr, drrn, *_ = row(text, "Set5", "×4")
    assert (srcnn[:14], vdsr[:22]) == ("30.50 / 0.7625", "**31.30** / **0.7825**")
    assert f"- {drrn[1:]} No weights yet" in text
    assert f"- {row(text, 'Set14', '×4')[4][1:]} Not measured yet" in text
    text = files["table4_printed.md"]
    assert row(text, "Set5", "×4", "printed")[3] == "*30.48* / *0.8628* / *3.00*"
    assert row(text, "Set5", "×4", "difference")[3].startswith("+0.02 / −0.1003")
    assert "*7.221*" in row(text, "Urban100", "×4", "printed")[3]
    assert "misprint" in text


def test_footnotes_give_origin_budget_and_overlap(make, five, report):
    stage = {
        "recipe": "fast",
        "scale": 4,
        "data": "T91",
        "batch": 1,
        "patch": 8,
        "seed": 0,
        "precision": "bf16",
    }
    training = [Training(stage=name, steps=1500, flops=2e15, **stage) for name in ("pixel", "gan")]
    released = make({"vdsr": five(31)}, origin="the authors' model", seen=["Set5"])
    files = report(released, make({"egan": five(32), "mine": five(33)}, training=training))
    text = files["table4.md"]
    assert "egan: our reading, our recipe; data: T91. 3,000 steps, 4.00 PFLOP, last stage gan." in text
    assert "vdsr: the authors' model." in text
    assert "holds a picture of this test set" in text
    assert "mine: trained with sisr train" in files["comparison.md"]


def test_measured_cells_lie_over_recorded_ones(make, five, report, row):
    text = report(make({"srcnn": five(30), "vdsr": five(31)}), measured=make({"srcnn": five(29)}))[
        "comparison.md"
    ]
    assert row(text, "srcnn")[1] == "<ins>29.00</ins> ±1.96†"
    assert row(text, "vdsr")[1] == "**31.00** ±1.96"


def test_new_weights_do_not_claim_the_old_weights_cells(make, five, report, row):
    old = overlay(*(make({"egan": five(30)}, name, weights_sha256="old") for name in ("Set5", "own")))
    text = report(old, measured=make({"egan": five(31)}, weights_sha256="new"))["comparison.md"]
    assert [cell[:1] for cell in row(text, "egan (this run)")[1::2]] == ["3", "–"]
    assert [cell[:1] for cell in row(text, "egan (results 1)")[1::2]] == ["–", "3"]


@pytest.mark.parametrize(("mean", "weights", "count"), [(30, "a", 1), (30, "b", 2), (30.001, "a", 2)])
def test_namesakes_merge_only_if_they_are_the_same(make, five, report, mean, weights, count):
    files = report(
        make({"net": five(30)}, weights_sha256="a"), make({"net": five(mean)}, weights_sha256=weights)
    )
    names = [line.split("|")[1] for line in files["comparison.md"].splitlines() if line.startswith("| net")]
    assert len(set(names)) == len(names) == count


def test_other_pictures_and_protocols_are_kept_apart(make, five, report):
    others = make({"b": five(31)}, sha="other"), make({"vdsr": five(32)}, protocol="rgb")
    files = report(make({"a": five(30)}), *others)
    assert set(files) == {"README.md", "report.tex", "comparison.md", "comparison.tex"}
    classic, rgb = files["comparison.md"].split("under the rgb protocol")
    assert "**" not in classic + rgb
    assert "differs from the other set called Set5" in classic
    assert "VDSR (printed; classic)" in classic
    assert "printed" not in rgb


def test_part_of_a_standard_set_is_not_that_set(make, report):
    files = report(make({"vdsr": [30, 31]}))
    assert "table4.md" not in files
    assert "printed" not in files["comparison.md"]


def test_missing_rows_are_refused(make, five, report):
    results = make({"a": five(30)})
    results.scores = results.scores[1:]
    with pytest.raises(InputError, match=r"4 rows for a on Set5 ×4, but provenance\.json counts 5"):
        report(results)


def test_paired_tests(make, report, row):
    rng = np.random.default_rng(1)
    pictures = rng.normal(30, 3, 14)
    gains = {"bicubic": 0, "srcnn": 1, "vdsr": 2, "mine": 2.1}
    scores = {name: pictures + gain + rng.normal(0, 0.2, 14) for name, gain in gains.items()}
    scores["mine"] = scores["vdsr"] + np.resize([0.3, -0.1], 14)
    text = report(make(scores, "Set14"))["paired.md"].split("Paired tests of SSIM")[0]
    assert text.count("| Set14") == 5
    assert row(text, "Set14", "mine", "bicubic")[-2:] == ["\\<0.001", "yes"]
    p = stats.ttest_rel(scores["mine"], scores["vdsr"]).pvalue  # The largest, which Holm leaves alone.
    assert row(text, "Set14", "mine", "vdsr")[4::2] == ["+0.100", f"{p:.3f}"]
    assert row(text, "Set14", "mine", "vdsr")[-1] == "undecided"


def test_only_generated_files_are_replaced_or_removed(make, five, report, tmp_path):
    out = tmp_path / "out"
    report(make({"vdsr": five(30)}))
    (out / "table3.md").write_text("mine")
    report(make({"a": five(30)}))
    assert not (out / "table4.md").exists()
    before = (out / "README.md").read_text("utf-8")
    with pytest.raises(InputError, match=r"table3\.md"):
        report(make({"vdsr": five(30)}))
    assert ((out / "table3.md").read_text(), (out / "README.md").read_text("utf-8")) == ("mine", before)


@pytest.fixture
def hostile(make, five):
    names = ["vdsr", "egan", *HOSTILE]
    times = {
        name: (0.1 * n, "CPU_#1 & co" if n % 2 else "GPU", "a_b" * (n % 3)) for n, name in enumerate(names, 1)
    }
    scores = {name: five(30 + n / 10) for n, name in enumerate(names)}
    return [make(scores, times=times, origin="from 100%_mine.pth"), make(scores, HOSTILE[0], protocol="rgb")]


def test_the_same_rows_give_the_same_bytes(hostile, tmp_path):
    first = {path.name: path.read_bytes() for path in write_report(hostile, tmp_path)}
    assert first == {path.name: path.read_bytes() for path in write_report(hostile, tmp_path)}
    assert b"Date" not in first["psnr_cost.pdf"]
    assert first["table3.md"].count(b"Table 3, measured by us") == 2
    assert b"| my_net & 50% " in first["timings.md"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_report_compiles_and_fits_the_page(hostile, tmp_path):
    write_report(hostile, tmp_path)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    log = (tmp_path / "report.log").read_text("latin-1")
    assert not [word for word in ("Overfull", "Float too large", "Missing character") if word in log]


def test_the_fullest_table_of_times_leads(make, five, tmp_path):
    times = {"srcnn": (1, "Alpha", ""), "vdsr": (2, "Zeta", ""), "egan": (3, "Zeta", "")}
    write_report([make(dict.fromkeys(times, five(30)), times=times)], tmp_path)
    table = (tmp_path / "table3.md").read_text(encoding="utf-8")
    assert table.index("Zeta") < table.index("Alpha")


def test_beside_record(make, five, tmp_path, monkeypatch):
    ours = {"srcnn": five(30), "vdsr": five(31), "egan": five(32)}
    recorded = overlay(make(ours, times={"egan": (1, "CPU", "")}), make(ours, scale=2))
    save(recorded, tmp_path)
    monkeypatch.setattr(record, "RECORD", tmp_path)
    user = make({"mine": five(33), "vdsr": five(31.0001), "srcnn": five(29)})
    given, added = beside_record([user])
    assert given is user
    assert [(cell.method, cell.scale) for cell in added.provenance.cells] == [("srcnn", 4), ("egan", 4)]
    assert (len(added.scores), len(added.timings)) == (10, 1)
    mine = {"mine": five(33)}
    for alone in (recorded, make(mine, protocol="rgb"), make(mine, sha="other"), make(mine, scale=3)):
        assert len(beside_record([alone])) == 1


def test_printed_tables_are_whole():
    assert (len(egan_table(3)), len(egan_table(4))) == (40, 180)


def test_printed_numbers_match_the_transcription(reference_dir):
    def values(folder):
        return [line[:6] for line in csv.reader((folder / "egan_tables.csv").read_text("utf-8").splitlines())]

    assert values(RECORD / "printed") == values(reference_dir)
