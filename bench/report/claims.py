"""A verdict on each claim of the two papers, and the summary of them that opens the report."""

import math
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from bench.report.convergence import BY_CURVES
from bench.report.paired import figures_of
from bench.report.rows import ATTAINED
from bench.report.rules import BY_RECORD, Ruling
from bench.report.sheet import Sheet
from bench.report.studies import SMALL, budget, describe
from bench.report.table import Column, Row, Table
from bench.studies import shipped
from bench.studies.definition import find_study, read_study
from bench.studies.folder import StudyResults
from bench.studies.verdicts import Verdict, decide, findings

_PAPERS = {"E": "the EGAN paper", "D": "the dual-regression paper"}
_GROUPS = {
    Verdict.CONFIRMED: "Reproduces",
    Verdict.REFUTED: "Does not",
    Verdict.INCONCLUSIVE: "Undecided",
}
_PRINTED_RULE = "A paper's own numbers can refute its claim, but cannot confirm it."
_RULES = [
    "A study confirms a claim if every comparison behind it shows a gain on some test set and a loss on "
    "none, and refutes it if one shows only a loss. Its table has the tests.",
    "A score is attained if ours is higher or within {psnr} dB, {ssim} SSIM or {ifc} IFC; a shortfall of our "
    "own training is inconclusive. Released weights must lie within those bounds on both sides.".format(
        **ATTAINED
    ),
    _PRINTED_RULE,
    "Our timings, and our shipped models' leads, describe our reading and recipe, and decide nothing.",
    SMALL,
]


@cache
def claims() -> dict[str, dict[str, str]]:
    """By number: its `text`, what it `needs` if nothing here can test it, and any `limit` of its study."""
    return tomllib.loads(Path(__file__).with_name("claims.toml").read_text(encoding="utf-8"))


@cache
def deciding_studies() -> dict[str, str]:
    """The shipped study that decides each claim."""
    compared = {name: read_study(find_study(name)).compare for name in shipped()}
    by_comparison = {claim: name for name, some in compared.items() for one in some for claim in one.claims}
    return by_comparison | {claim: name for claim, (name, _) in BY_CURVES.items()}


def _compared(claim: str, results: StudyResults) -> Ruling:
    found, parts = findings(results), []
    for finding in (finding for finding in found if claim in finding.comparison.claims):
        (what, where, digits), judged = describe(finding), finding.judged
        figures = "no test"
        if not math.isnan(judged.p):
            figures = "{} ({}; p {})".format(*figures_of(judged.gain, judged.p, digits))
        parts.append(f"{where}, {what}: {figures}.")
    direction, size = decide(claim, found)
    return Ruling(direction, " ".join(parts), size=size)


def _ruling(claim: str, sheet: Sheet, studies: Sequence[StudyResults]) -> Ruling:
    if claim in BY_RECORD:
        return BY_RECORD[claim](sheet)
    if (name := deciding_studies().get(claim)) is None:
        return Ruling(Verdict.NOT_TESTED, f"It needs {claims()[claim]['needs']}.")
    if not (run := [one for one in studies if one.study.name in (name, f"{name}-full")]):
        return Ruling(Verdict.NOT_TESTED, f"Its study has no recorded run. To test it: sisr study {name}")
    results = max(run, key=lambda one: one.study.full)
    ruling = BY_CURVES[claim][1](results) if claim in BY_CURVES else _compared(claim, results)
    evidence = f"{ruling.evidence} Budget: {budget(results)}. {claims()[claim].get('limit', '')}".rstrip()
    return ruling._replace(evidence=evidence, basis=f"study {results.study.name}")


def _summary(rulings: dict[str, Ruling]) -> Iterator[list[Row]]:
    def having(verdict: Verdict) -> dict[str, Ruling]:
        return {claim: ruling for claim, ruling in rulings.items() if ruling.verdict is verdict}

    for verdict in (Verdict.CONFIRMED, Verdict.REFUTED):
        rows: list[Row] = [
            [
                _GROUPS[verdict],
                f"{claim}: {claims()[claim]['text']}"
                + " The claimed size is refuted." * (one.size is Verdict.REFUTED),
                one.basis,
            ]
            for claim, one in having(verdict).items()
        ]
        yield rows or [[_GROUPS[verdict], "No claim so far.", ""]]
    untested, inconclusive = having(Verdict.NOT_TESTED), having(Verdict.INCONCLUSIVE)
    resized = [claim for claim, one in inconclusive.items() if one.size is Verdict.REFUTED]
    rest = {
        "inconclusive; size refuted": resized,
        "inconclusive": [claim for claim in inconclusive if claim not in resized],
        "not tested: study not run": [claim for claim in untested if claim in deciding_studies()],
        "not tested: not measured": [claim for claim in untested if claim in BY_RECORD],
        "not tested: no experiment": [claim for claim in untested if "needs" in claims()[claim]],
    }
    yield [[_GROUPS[Verdict.INCONCLUSIVE], ", ".join(some), why] for why, some in rest.items() if some]


def claim_tables(sheet: Sheet, studies: Sequence[StudyResults]) -> tuple[Table, list[Table]]:
    """The summary, and a table for each paper, from the record's scores and studies."""
    rulings = {claim: _ruling(claim, sheet, studies) for claim in claims()}
    verdicts = [ruling.verdict for ruling in rulings.values()]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in [*_GROUPS, Verdict.NOT_TESTED])
    summary = Table(
        "summary",
        f"The claims of {_PAPERS['E']} (E) and {_PAPERS['D']} (D): {counts}.",
        [
            Column("Outcome", left=True, once=True),
            Column("Claim", left=True, wrap=0.6),
            Column("Basis", left=True),
        ],
        list(_summary(rulings)),
        ["The section on the papers' claims has the evidence and the rules.", _PRINTED_RULE, SMALL],
    )
    columns = [
        Column("", left=True),
        Column("Claim", left=True, wrap=0.27),
        Column("Evidence", left=True, wrap=0.44),
        *(Column(title, left=True) for title in ("Verdict", "Size")),
    ]
    return summary, [
        Table(
            f"claims-{letter}",
            f"The claims of {paper}.",
            columns,
            [
                [
                    [claim, claims()[claim]["text"], ruling.evidence, ruling.verdict, ruling.size or ""]
                    for claim, ruling in rulings.items()
                    if claim.startswith(letter)
                ]
            ],
            _RULES,
        )
        for letter, paper in _PAPERS.items()
    ]
