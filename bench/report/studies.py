"""A study's tables: its plan, each variant's scores and cost, and its comparisons."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from bench.metrics import METRICS
from bench.report.paired import figures_of
from bench.report.table import Column, Row, Source, Table, Value, absent, counted, signed
from bench.report.terminal import RENDERERS, every_row
from bench.report.values import directions, metric_title, significant
from bench.studies.definition import CURVE, Study
from bench.studies.folder import StudyResults
from bench.studies.statistics import ALPHA, POWER, estimate
from bench.studies.verdicts import MIN_SEEDS, Finding, decide, findings, seed_means

if TYPE_CHECKING:
    from bench.studies.plan import Planned

SMALL = "A result on a small network or a short run is evidence about that network at that budget."
_COSTS = ["Seeds", "Steps", "HR pixels (M)", "PFLOP"]
_COST_NOTE = "Steps, pixels seen and PFLOP are those of one run, without the run that it starts after."
_SETS_ACROSS = 3


def _costs(seeds: int, steps: int, pixels: int, flops: float) -> list[str]:
    return [str(seeds), f"{steps:,}", significant(pixels / 1e6), significant(flops / 1e15)]


def _settings(study: Study) -> tuple[str, dict[str, str]]:
    """What the trained variants share, and what sets each variant apart."""
    spelt = {}
    for name, variant in study.variants.items():
        keys = variant.model_dump(exclude_none=True, exclude={"seeds", "validate_every", "steps", "flops"})
        if variant.steps == 0:
            keys = {key: keys[key] for key in ("method", "scale", "after", "degrade") if key in keys}
        keys |= keys.pop("switches", {}) | {f"degrade.{k}": v for k, v in keys.pop("degrade", {}).items()}
        spelt[name] = [f"{k}={'+'.join(map(str, v)) if isinstance(v, list) else v}" for k, v in keys.items()]
    trained = [some for name, some in spelt.items() if study.variants[name].steps != 0] or [[]]
    shared = [text for text in trained[0] if all(text in some for some in trained)]
    own = {name: ", ".join(text for text in some if text not in shared) for name, some in spelt.items()}
    return f"Unless a row says otherwise: {', '.join(shared)}." * bool(shared), own


def format_plan(study: Study, planned: Mapping[str, Planned], format: str) -> str:
    costs = {
        name: (len(study.seeds(name)), (one.job and one.job.steps) or 0, one.pixels, one.flops)
        for name, one in planned.items()
    }
    if format not in RENDERERS:
        columns = ["variant", "seeds", "steps", "pixels", "flops"]
        return every_row(
            pd.DataFrame([(name, *cost) for name, cost in costs.items()], columns=columns), format
        )
    shared, own = _settings(study)
    table = Table(
        "plan",
        f"Plan of {study.name}, scored on {', '.join(study.test)}.",
        [Column("Variant", left=True), Column("Setting", left=True, wrap=0.4), *map(Column, _COSTS)],
        [[[name, own[name], *_costs(*cost)] for name, cost in costs.items()]],
        [shared, _COST_NOTE],
    )
    return RENDERERS[format](table)


def budget(results: StudyResults) -> str:
    runs = [run for run in results.provenance.runs if run.steps]
    steps = sorted({run.steps for run in runs if not run.diverged}) or [0]
    length = " to ".join(f"{count:,}" for count in sorted({steps[0], steps[-1]}))
    return f"{counted(len(runs), 'run')} of {length} steps, {significant(results.flops / 1e15)} PFLOP in all"


def _mean(results: StudyResults, name: str, dataset: str, metric: str, source: Source) -> Value:
    per_seed = seed_means(results, [name], dataset, metric)[name]
    found, digits = estimate(per_seed.dropna()), METRICS[metric].digits + (metric == "psnr")
    lost = sum(run.diverged for run in results.runs(name))
    notes = (f"Left out: {counted(lost, 'run')} that diverged.",) if lost else ()
    if not found.count:
        return absent(notes[0] if notes else "No picture has a finite score.")
    return Value(f"{found.mean:.{digits}f}", source, notes, f"±{found.margin:.{digits}f}" * (found.count > 1))


def _scores(results: StudyResults, label: str, sets: Sequence[str], source: Source) -> Table:
    study = results.study
    cells = [(dataset, metric) for dataset in sets for metric in study.metrics]
    return Table(
        label,
        f"Study {study.name}: scores of the final checkpoints under the "
        f"{results.provenance.protocol} protocol.",
        [Column("Variant", left=True), *(Column(metric_title(metric), dataset) for dataset, metric in cells)],
        [[[name, *(_mean(results, name, *cell, source) for cell in cells)] for name in study.variants]],
        [
            "Each is the mean over seeds of a set's mean, ± half its 95% t interval.",
            *directions(study.metrics),
        ],
    )


def _variants(results: StudyResults, label: str) -> Table:
    study, (shared, own) = results.study, _settings(results.study)

    def row(name: str) -> Row:
        run = max(results.runs(name), key=lambda run: (not run.diverged, run.steps))
        return [name, own[name], *_costs(len(study.seeds(name)), run.steps, run.pixels, run.flops)]

    return Table(
        label,
        f"Study {study.name}: its variants and budget, {budget(results)}.",
        [Column("Variant", left=True), Column("Setting", left=True, wrap=0.45), *map(Column, _COSTS)],
        [list(map(row, study.variants))],
        [shared, _COST_NOTE, *study.notes, SMALL],
    )


def describe(finding: Finding) -> tuple[str, str, int]:
    """What is compared, on what, and to how many digits."""
    one = finding.comparison
    sides = (f"({' + '.join(side)})" if len(side) > 1 else side[0] for side in (one.better, one.worse))
    if one.metric == CURVE:
        return " over ".join(sides), "Mean validation PSNR", 3
    metric = METRICS[one.metric]
    return " over ".join(sides), f"{finding.dataset} {metric.title}", metric.digits + 1


def _comparison(finding: Finding, source: Source) -> Row:
    (what, where, digits), judged = describe(finding), finding.judged
    figures = [absent(f"A test needs {MIN_SEEDS} seeds, none of which diverged.")] * 4
    if not math.isnan(judged.p):
        texts = [*figures_of(judged.gain, judged.p, digits), f"{judged.detectable:.{digits}f}"]
        figures = [Value(text, source) for text in texts]
    claimed = "" if judged.claimed is None else signed(judged.claimed, digits)
    claims = ", ".join(finding.comparison.claims)
    return [claims, what, where, *figures, judged.direction, claimed, judged.size or ""]


def _comparisons(results: StudyResults, label: str, source: Source) -> Table:
    found = findings(results)
    verdicts = []
    for claim in dict.fromkeys(claim for one in results.study.compare for claim in one.claims):
        direction, size = decide(claim, found)
        verdicts.append(f"{claim}: {direction}{f', size {size}' if size else ''}.")
    return Table(
        label,
        f"Study {results.study.name}: paired comparisons, from {budget(results)}.",
        [
            Column("Claim", left=True),
            Column("Gain of", left=True, wrap=0.22),
            Column("On", left=True),
            *map(Column, ["Gain", "95% interval", "p (Holm)", "Detectable", "Direction", "Claimed", "Size"]),
        ],
        [[_comparison(finding, source) for finding in found]],
        [
            *verdicts,
            "A gain is the mean over seeds of the paired difference, positive if the first side is better; "
            "PSNR is in dB. p is two-sided and Holm-corrected within this table, the intervals are not, and "
            f"a direction is decided where p < {ALPHA}. A size is refuted if the same test rejects it.",
            f"Detectable is the smallest true gain that this table would find {POWER:.0%} of the time, "
            "given the spread between these seeds.",
            SMALL,
        ],
    )


def study_tables(results: StudyResults, label: str, source: Source) -> list[Table]:
    sets = list(dict.fromkeys(results.provenance.sets.values()))
    tables = [_variants(results, f"{label}-variants")]
    for start in range(0, len(sets), _SETS_ACROSS):
        tables.append(_scores(results, f"{label}-scores-{start}", sets[start : start + _SETS_ACROSS], source))
    return [*tables, _comparisons(results, f"{label}-gains", source)] if results.study.compare else tables


def format_study(results: StudyResults, format: str) -> str:
    if format not in RENDERERS:
        return every_row(results.scores.assign(protocol=results.provenance.protocol), format)
    return "\n".join(map(RENDERERS[format], study_tables(results, "study", Source.RECORDED)))
