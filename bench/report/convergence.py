"""The claims about how training goes, decided from a study's curves."""

from collections.abc import Callable, Sequence

import pandas as pd

from bench.report.rules import Ruling
from bench.report.table import counted
from bench.studies.folder import VALIDATION, Run, StudyResults
from bench.studies.verdicts import MIN_SEEDS, Verdict


def _curve(results: StudyResults, run: Run) -> pd.DataFrame:
    return results.curves.query("variant == @run.variant and seed == @run.seed").set_index("step")


def _in_every_run(holds: Sequence[bool]) -> Verdict:
    if len(holds) < MIN_SEEDS or any(holds) != all(holds):
        return Verdict.INCONCLUSIVE
    return Verdict.CONFIRMED if all(holds) else Verdict.REFUTED


def _settles(results: StudyResults) -> Ruling:
    drifts = []
    for run in [*results.runs("srgan"), *results.runs("egan")]:
        loss = _curve(results, run)[[term for term in run.losses if term != "discriminator"]].sum(axis=1)
        first, second = (
            loss[(loss.index > start) & (loss.index <= start + 500)].mean() for start in (5000, 5500)
        )
        drifts.append(abs(second / first - 1))
    steady = [drift < 0.05 for drift in drifts]
    evidence = (
        f"From steps 5,001-5,500 to the next 500, the generator's mean loss moves by under 5% in "
        f"{sum(steady)} of {counted(len(steady), 'run')}."
    )
    return Ruling(_in_every_run(steady), evidence)


def _unstable(results: StudyResults) -> Ruling:
    lost = [run.diverged for run in results.runs("egan")]
    evidence = f"{sum(lost)} of {counted(len(lost), 'run')} on the full loss diverged."
    return Ruling(Verdict.CONFIRMED if any(lost) else Verdict.INCONCLUSIVE, evidence)


def _collapses(results: StudyResults) -> Ruling:
    def lost(variant: str) -> list[bool]:
        scores = [(run, _curve(results, run)[VALIDATION].dropna()) for run in results.runs(variant)]
        return [run.diverged or psnr.max() - psnr.iloc[-1] > 1 for run, psnr in scores]

    log, squares = lost("srgan"), lost("egan")
    evidence = (
        "A generator trained on pairs has no modes to drop, so we count the runs that diverge or end over "
        f"1 dB below their best: {sum(log)} of {len(log)} on the log loss, and {sum(squares)} of "
        f"{len(squares)} on least squares."
    )
    if any(squares):
        return Ruling(Verdict.REFUTED, evidence)
    return Ruling(Verdict.CONFIRMED if all(log) else Verdict.INCONCLUSIVE, evidence)


def _stable(results: StudyResults) -> Ruling:
    steady = []
    for run in results.runs("whole"):
        psnr = _curve(results, run)[VALIDATION]
        steady.append(not run.diverged and psnr[psnr.index >= 0.8 * run.steps].std() < 0.05)
    evidence = (
        f"Over the last fifth of the steps, validation PSNR has a standard deviation under 0.05 dB in "
        f"{sum(steady)} of {counted(len(steady), 'run')}."
    )
    return Ruling(_in_every_run(steady), evidence)


BY_CURVES: dict[str, tuple[str, Callable[[StudyResults], Ruling]]] = {
    "E51": ("egan-figure6", _collapses),
    "E56": ("egan-figure6", _settles),
    "E71": ("egan-figure6", _unstable),
    "D48": ("dual-table1", _stable),
}
"""With the shipped study whose runs each rule reads."""
