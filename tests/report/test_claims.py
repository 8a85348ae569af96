import shutil
import subprocess
from functools import reduce

import numpy as np
import pandas as pd
import pytest

from bench.errors import InputError
from bench.provenance import Cell, Environment
from bench.report import document, markdown
from bench.report.claims import claim_tables, claims, deciding_studies
from bench.report.document import write_report
from bench.report.errata import CELLS, errata_table, printed
from bench.report.rules import BY_RECORD
from bench.report.sheet import STANDARD_SETS, collect
from bench.results import load, overlay, save
from bench.studies.definition import find_study, read_study
from bench.studies.folder import Run, StudyProvenance, StudyResults, load_study, save_study


def simulated(name, gains, diverged=()):
    """A shipped study whose variants gain these dB, or these by set. Seeds differ far more than variants."""
    study, rng = read_study(find_study(name)), np.random.default_rng(0)
    where = Environment(commit=None, versions={}, device="cpu", precision="float32")
    runs, scores, curves = [], [], []
    for variant, setup in study.variants.items():
        for seed in setup.seeds:
            run = Run(variant=variant, seed=seed, steps=setup.steps, flops=5e13, pixels=10**8)
            run.diverged, run.losses = (variant, seed) in diverged, ["content", "energy"]
            runs.append(run)
            for dataset in () if run.diverged else study.test:
                gain = gains.get((variant, dataset), gains.get(variant, 0)) + seed + rng.normal(0, 0.002)
                cell = {"method": setup.method, "dataset": dataset, "scale": setup.scale}
                run.cells.append(
                    Cell(**cell, images=2, metrics=study.metrics, dataset_sha256="", environment=where)
                )
                for image in (0, 1):
                    values = dict.fromkeys(study.metrics, 0.9) | {"psnr": 30 + image + gain}
                    scores.append({"variant": variant, "seed": seed, **cell, "image": f"im{image}", **values})
            for step in range(250, setup.steps + 1, 250):
                psnr = 28 - 100 / step + gains.get(variant, 0) + rng.normal(0, 0.002)
                row = {"step": step, "val_psnr": psnr, "content": 0.002 + 1 / step, "energy": -1e-4}
                curves.append({"variant": variant, "seed": seed, **row})
    sets = {name: name for name in study.test}
    provenance = StudyProvenance(study=study, sets=sets, pictures={}, protocol="classic", runs=runs)
    return StudyResults(provenance, pd.DataFrame(scores), pd.DataFrame(curves))


@pytest.fixture
def verdicts(make, five):
    def judged(*studies, record=None):
        tables = claim_tables(collect([record or make({"bicubic": five(28)})])[0], studies)[1]
        return {row[0]: row[2:] for table in tables for row in table.rows}

    return judged


def test_every_claim_has_exactly_one_way_to_be_decided():
    numbers = [*(f"E{n}" for n in range(41, 72)), *(f"D{n}" for n in range(34, 58))]
    assert list(dict.fromkeys(claim[:3] for claim in claims())) == numbers
    untestable = [claim for claim, entry in claims().items() if "needs" in entry]
    assert sorted([*BY_RECORD, *deciding_studies(), *untestable]) == sorted(claims())


def test_without_runs_only_printed_numbers_decide(verdicts):
    found = verdicts()
    decided = {claim: row[1] for claim, row in found.items() if row[1] in ("confirmed", "refuted")}
    assert decided == dict.fromkeys(["E50", "E59", "E60", "E63", "E65", "E69", "D40", "D57"], "refuted")
    for claim, study in deciding_studies().items():
        assert found[claim][1] == "not tested"
        assert found[claim][0].endswith(f"sisr study {study}")


def test_errata_match_a_separate_calculation():
    text = markdown.render(errata_table())
    for fact in (
        "12 of the 20",
        "1.41 dB",
        "4 of 4",
        "7.221",
        "2 for PSNR, 4 for SSIM, 10 for IFC",
        "1.47 times",
        "−1.386",
        "−4.159",
        "92% of the spectrum",
    ):
        assert fact in text
    assert "+0.43 dB on BSD100 and −0.46 dB on Urban100" in text


@pytest.mark.parametrize(
    ("gains", "diverged", "expected"),
    [
        (
            {"two": 0.08, "three": 0.11, ("two", "Urban100"): 0.09, ("three", "Urban100"): 0.14},
            (),
            ["confirmed", "compatible"],
        ),
        ({"two": 0.5, "three": 1}, (), ["confirmed", "refuted"]),
        ({"two": 0.1, "three": 0.1}, (), ["inconclusive"]),
        ({"two": 0.2, "three": 0.1}, (), ["refuted"]),
        ({"two": 0.1, "three": 0.1, ("three", "BSD100"): 0.2}, (), ["confirmed"]),
        ({"two": 0.1, ("three", "Urban100"): 0, ("three", "BSD100"): 0.2}, (), ["inconclusive"]),
        ({"two": 0.5, "three": 1}, [("three", 1)], ["inconclusive"]),
    ],
)
def test_a_study_decides_by_its_rows(verdicts, gains, diverged, expected):
    assert verdicts(simulated("egan-table1", gains, diverged))["E41"][1 : 1 + len(expected)] == expected


def test_the_summary_names_an_undecided_claim_whose_size_is_refuted(make, five):
    summary, _ = claim_tables(collect([make({"bicubic": five(28)})])[0], [simulated("egan-table1", {})])
    groups = {basis: named.split(", ") for _, named, basis in summary.rows}
    assert groups["inconclusive; size refuted"] == ["E41"]
    assert {"E41", "E43"} & set(groups["inconclusive"]) == {"E43"}


def test_interactions_and_curves(verdicts):
    apart = {"whole": 0.4, "no_residual": 0.2, "no_attention": 0.2}
    found = verdicts(
        simulated("dual-table1", apart), simulated("egan-figure6", {"no_energy": 0.3, "egan": 0.1})
    )
    expected = {"D39": "inconclusive", "D48": "confirmed", "E52": "confirmed", "E53": "refuted"}
    expected |= {"E51": "inconclusive", "E56": "confirmed", "E71": "inconclusive"}
    assert {claim: found[claim][1] for claim in expected} == expected
    found = verdicts(
        simulated("dual-table1", apart | {"whole": 0.6}), simulated("egan-figure6", {}, [("egan", 0)])
    )
    assert (found["D39"][1], found["E71"][1], found["E52"][1]) == ("confirmed", "confirmed", "inconclusive")
    assert found["E51"][1] == "refuted"


def test_least_squares_prevents_collapse_only_if_the_log_loss_always_collapses(verdicts):
    study = simulated("egan-figure6", {})
    study.curves.loc[study.curves.eval("variant == 'srgan' and step > 5000"), "val_psnr"] -= 1.5
    assert verdicts(study)["E51"][1] == "confirmed"


@pytest.mark.parametrize(
    ("shift", "ours", "released"),
    [(-0.1, "confirmed", "confirmed"), (-0.2, "inconclusive", "refuted"), (0.2, "confirmed", "refuted")],
)
def test_absolute_scores(make, verdicts, shift, ours, released):
    def cell(dataset, scale):
        means = {m: printed(4, m, dataset, scale, "psnr") for m in ("srcnn", "vdsr")}
        means["egan"] = {"BSD100": 32.41, "Urban100": 30.93}.get(dataset, 30)
        one = make({m: [mean + shift] * STANDARD_SETS[dataset] for m, mean in means.items()}, dataset, scale)
        one.scores["ssim"] = [printed(4, m, dataset, scale, "ssim") for m in one.scores["method"]]
        return one

    found = verdicts(record=reduce(overlay, (cell(*one) for one in CELLS)))
    assert [found[claim][1] for claim in ("E42", "E58a", "E58b")] == [ours, released, "not tested"]


@pytest.mark.parametrize(("gain", "verdict"), [(1, "inconclusive"), (-1, "refuted")])
def test_one_method_can_refute_but_not_confirm_that_all_beat_bicubic(make, five, verdicts, gain, verdict):
    assert verdicts(record=make({"bicubic": five(28), "srgan": five(28 + gain)}))["D49"][1] == verdict


@pytest.fixture
def record(make, five, tmp_path, monkeypatch):
    folder = tmp_path / "results"
    times = {"egan": (0.1, "CPU", ""), "drrn": (7, "CPU", "")}
    save(
        make({"bicubic": five(28), "srcnn": five(30.4), "drrn": five(31), "egan": five(32)}, times=times),
        folder,
    )
    save_study(simulated("dual-table1", {"whole": 0.128, "relu": 0.127}), folder / "studies/dual-table1")
    hostile = simulated("egan-figure6", {"summed": -20, "egan": 0.2})
    hostile.study.title = "50% of $x_1$ | <b>"
    save_study(hostile, folder / "studies/egan-figure6")
    monkeypatch.setattr(document, "RECORD", folder)
    return folder


def test_the_record_leads_with_the_claims_repeatably_and_compiles(record, make, five, tmp_path):
    def files():
        written = write_report([load(record)], tmp_path / "out", measured=make({"egan": five(32)}))
        return {path.name: path.read_bytes() for path in written}

    first = files()
    assert first == files()
    text = first["README.md"].decode()
    assert text.split("\n## ")[1].startswith("What reproduces")
    for part in (
        "study_dual-table1.svg",
        "Detectable",
        "at that budget",
        "27 runs of 3,000 steps",
        "is 70.0",
    ):
        assert part in text
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
        subprocess.run(command, cwd=tmp_path / "out", capture_output=True, check=True)
        log = (tmp_path / "out/report.log").read_text("latin-1")
        assert not [word for word in ("Overfull", "Float too large", "Missing character") if word in log]


def test_a_users_report_has_no_claims_and_drops_stale_studies(record, make, five, tmp_path):
    save(make({"mine": five(30)}), tmp_path / "mine")
    out = tmp_path / "out"
    write_report([load(tmp_path / "mine")], out, studies=[simulated("egan-table1", {})])
    assert (out / "study_egan-table1.tex").exists()
    write_report([load(tmp_path / "mine")], out)
    assert not [path for path in out.iterdir() if path.name.startswith(("study", "claims", "summary"))]


def test_a_study_with_rows_missing_is_refused(record):
    path = record / "studies/dual-table1/scores.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="not those that provenance"):
        load_study(path.parent)
