"""How a claim is decided without a study: from what its paper prints, or from the record.

A paper's own numbers can refute its claim, but cannot confirm it. Our shipped models are our reading with
our recipe: they can attain a score, but their lead or speed over another design is only context.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from bench.metrics import METRICS
from bench.report.errata import (
    CELLS,
    METHODS,
    at_x4,
    beside_published,
    lead_over_srgan,
    printed,
    times_faster_than,
    wins,
)
from bench.report.printed import dual_batches, dual_losses, egan_table
from bench.report.rows import ATTAINED, usable
from bench.report.sheet import STANDARD_SETS, Entrant, Sheet
from bench.report.table import signed
from bench.report.timing import machines
from bench.report.values import mean, significant
from bench.studies.statistics import estimate
from bench.studies.verdicts import Verdict, every, judge

PRINTED, RECORD = "printed numbers", "our measurements"
REAL_TIME = 24
"""Pictures a second."""


class Ruling(NamedTuple):
    verdict: Verdict
    evidence: str
    basis: str = ""
    size: Verdict | None = None


_UNMEASURED = Ruling(Verdict.NOT_TESTED, "The record lacks its rows. To measure them: sisr reproduce --full")


def _on_paper(contradicted: bool, evidence: str) -> Ruling:
    return Ruling(Verdict.REFUTED if contradicted else Verdict.INCONCLUSIVE, evidence.strip(), PRINTED)


def _entrant(sheet: Sheet, method: str) -> Entrant:
    return next((e for e in sheet.entrants if e.method == method), None) or Entrant(method, "")


def _ours(sheet: Sheet, method: str, dataset: str, scale: int, metric: str) -> float | None:
    return mean(_entrant(sheet, method), dataset, scale, metric, digits=8).number


def _gaps(sheet: Sheet, method: str, cells: Sequence[tuple[int, str, str, int, str]]) -> list[float]:
    """Ours minus printed, in tolerances, for those of the cells (a table and its key) that we measured."""
    return [
        (ours - printed(table, row, dataset, scale, metric)) / ATTAINED[metric]
        for table, row, dataset, scale, metric in cells
        if (ours := _ours(sheet, method, dataset, scale, metric)) is not None
    ]


def _attained(sheet: Sheet, cells: Sequence[tuple[int, str, str, int, str]]) -> Ruling:
    if not (gaps := _gaps(sheet, "egan", cells)):
        return _UNMEASURED
    reached = sum(gap >= -1 for gap in gaps)
    models = _entrant(sheet, "egan").models
    flops = [sum(stage.flops for stage in model.training) / 1e15 for model in models.values()]
    return Ruling(
        Verdict.CONFIRMED if reached == len(cells) else Verdict.INCONCLUSIVE,
        f"Our EGAN attains {reached} of the {len(cells)} printed values; "
        f"{len(gaps) - reached} fall short and "
        f"{len(cells) - len(gaps)} are not measured. It was trained for up to "
        f"{significant(max(flops))} PFLOP.",
        RECORD,
    )


def _table1(sheet: Sheet) -> Ruling:
    return _attained(sheet, list({key[1]: (1, *key) for key in egan_table(1)}.values()))  # Its last row.


def _tables34(sheet: Sheet) -> Ruling:
    keys = [(table, *key) for table in (3, 4) for key in egan_table(table)]
    return _attained(sheet, [key for key in keys if key[1] == "egan" and key[4] in ATTAINED])


def _released(*metrics: str) -> Callable[[Sheet], Ruling]:
    def rule(sheet: Sheet) -> Ruling:
        near = {
            m: [
                abs(gap) <= 1
                for gap in _gaps(sheet, m, [(4, m, *c, metric) for c in CELLS for metric in metrics])
            ]
            for m in METHODS[:3]
        }
        authors, wanted = near["srcnn"] + near["vdsr"], len(CELLS) * len(metrics)
        if not authors:
            return _UNMEASURED
        verdict = Verdict.CONFIRMED if len(authors) == 2 * wanted else Verdict.INCONCLUSIVE
        counts = ", ".join(f"{m.upper()} {sum(some)} of {len(some)}" for m, some in near.items())
        evidence = (
            f"Measured cells within tolerance of Table 4, which has {wanted} a method: {counts}. DRRN's "
            "weights are a third party's and SRGAN's are ours, so the other two decide."
        )
        return Ruling(verdict if all(authors) else Verdict.REFUTED, evidence, RECORD)

    return rule


def _best(metric: str) -> Callable[[Sheet], Ruling]:
    def rule(sheet: Sheet) -> Ruling:
        evidence = (
            f"EGAN has the best {METRICS[metric].title} in {wins(metric)} of Table 4's {len(CELLS)} rows."
        )
        return _on_paper(2 * wins(metric) <= len(CELLS), evidence)

    return rule


def _over_srgan(sheet: Sheet) -> Ruling:
    leads = [lead_over_srgan(table) for table in (3, 4)]
    evidence = "The mean lead at ×4 is {:.2f} dB in Table 3 and {:.2f} dB in Table 4.".format(*leads)
    for rival in ("srgan", "srresnet"):
        pairs = [[_ours(sheet, m, dataset, 4, "psnr") for m in ("egan", rival)] for dataset in STANDARD_SETS]
        ours = [a - b for a, b in pairs if a is not None and b is not None]
        if len(ours) == len(pairs):
            evidence += f" Our EGAN against our {_entrant(sheet, rival).label}: {signed(fmean(ours), 2)} dB."
    return _on_paper(round(max(leads), 1) < 0.6, evidence)


def _our_ratios(sheet: Sheet, rival: str) -> Iterator[str]:
    egan, other = _entrant(sheet, "egan"), _entrant(sheet, rival)
    for machine in machines([egan], [4], STANDARD_SETS):
        keys = [(dataset, 4, machine) for dataset in STANDARD_SETS]
        pairs = [
            (other.timed[k].row, egan.timed[k].row) for k in keys if k in egan.timed and k in other.timed
        ]
        if ratios := [a.median_s / b.median_s for a, b in pairs if a.image == b.image]:
            yield f" For our networks on {machine} the ratio is {significant(fmean(ratios))}."


def _speed(rival: str, low: float, high: float) -> Callable[[Sheet], Ruling]:
    def rule(sheet: Sheet) -> Ruling:
        ratio = times_faster_than(rival)
        evidence = f"In Table 3, {rival.upper()} takes {ratio:.2f} times as long as EGAN."
        return _on_paper(not low <= ratio <= high, evidence + "".join(_our_ratios(sheet, rival)))

    return rule


def _real_time(sheet: Sheet) -> Ruling:
    rates = [1 / seconds for seconds in at_x4(3, "egan", "time_s")]
    evidence = (
        f"If Table 3's times are per picture, they are {min(rates):.1f} to "
        f"{max(rates):.1f} pictures a second. "
        f"We take real time to mean {REAL_TIME}."
    )
    return _on_paper(max(rates) < REAL_TIME, evidence)


def _pareto(sheet: Sheet) -> Ruling:
    psnr, time = ({m: fmean(at_x4(3, m, metric)) for m in METHODS} for metric in ("psnr", "time_s"))
    faster = [m for m in METHODS if time[m] < time["egan"]]
    both = [m for m in faster if psnr[m] > psnr["egan"]]
    evidence = (
        f"On Table 3's means, {len(faster)} baselines are faster, and "
        f"{len(both)} of those have a higher PSNR."
    )
    return _on_paper(bool(both), evidence)


def _retrained(sheet: Sheet) -> Ruling:
    same = [own == other for own, other in beside_published().values()]
    evidence = (
        f"{sum(same)} of Table 4's {len(same)} PSNR and SSIM values for SRCNN, VDSR and DRRN equal earlier "
        "papers' to the last digit, which a new training run would not give. DRRN's come from 291 pictures."
    )
    return _on_paper(2 * sum(same) > len(same), evidence)


def _log_loss(sheet: Sheet) -> Ruling:
    accepted = 0.99
    log, squares = -math.log(1 - accepted), accepted**2 / 2
    evidence = (
        f"For a fake that it accepts with probability {accepted}, the discriminator pays {log:.1f} under "
        f"Eq. 6, and {squares:.2f} under Eq. 16. The first grows without bound."
    )
    return _on_paper(log > squares, evidence)._replace(basis="printed equations")


def _attention(sheet: Sheet) -> Ruling:
    alone, both = dual_losses()["no_attention"], dual_losses()["no_residual_no_attention"]
    return _on_paper(
        alone < both,
        f"The paper loses {alone:g} dB without attention, and {both:g} dB only without residuals too.",
    )


def _one_setting(sheet: Sheet) -> Ruling:
    sizes = dual_batches()
    return _on_paper(len(set(sizes)) > 1, f"The paper gives the batch as {' and as '.join(map(str, sizes))}.")


def _beats_bicubic(sheet: Sheet) -> Ruling:
    methods, sets = ("srcnn", "drcn", "espcn", "srgan", "dualreg"), list(STANDARD_SETS)[:3]
    bicubic = _entrant(sheet, "bicubic").scored
    gains = {
        f"{entrant.label} on {cell[0]} ×{cell[1]}": estimate(
            (usable(scored.scores, "psnr") - usable(bicubic[cell].scores, "psnr")).dropna()
        )
        for entrant in (_entrant(sheet, method) for method in methods)
        for cell, scored in sorted(entrant.scored.items())
        if cell[0] in sets and cell in CELLS and cell in bicubic
    }
    if not gains:
        return _UNMEASURED
    found = [one.direction for one in judge(list(gains.values()), [None] * len(gains))]
    lacking, least = len(methods) * len(sets) * 3 - len(gains), min(gains, key=lambda name: gains[name].mean)
    evidence = (
        "Paired over pictures, PSNR is above bicubic's in "
        f"{found.count(Verdict.CONFIRMED)} cells, below it in "
        f"{found.count(Verdict.REFUTED)} and undecided in "
        f"{found.count(Verdict.INCONCLUSIVE)}; {lacking} are not "
        f"measured. The least gain is {signed(gains[least].mean, 2)} dB ({least}). "
        "All but SRCNN are our own training, and SRGAN gives up PSNR by design."
    )
    return Ruling(every([*found, *[Verdict.INCONCLUSIVE] * lacking]), evidence, RECORD)


BY_RECORD: dict[str, Callable[[Sheet], Ruling]] = {
    "E42": _table1,
    "E50": _log_loss,
    "E57": _tables34,
    "E58a": _released("psnr", "ssim"),
    "E58b": _released("ifc"),
    "E59": _best("psnr"),
    "E60": _best("ssim"),
    "E61": _best("ifc"),
    "E62": _over_srgan,
    "E63": _speed("srgan", 0.9, 1.1),
    "E64": _speed("drrn", 2, float("inf")),
    "E65": _real_time,
    "E66": _pareto,
    "E69": _retrained,
    "D40": _attention,
    "D49": _beats_bicubic,
    "D57": _one_setting,
}
