"""What the tables say about an entrant: its heading, its means, and why one is absent."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bench.metrics import METRICS
from bench.provenance import ModelInfo
from bench.report.rows import identical, usable
from bench.report.sheet import Entrant, Scored, Sheet
from bench.report.table import Value, absent, counted, ranked
from bench.studies.statistics import estimate

INTERVALS = "Each mean is over pictures, ± half its 95% t interval."
_SEEN = "The training data holds a picture of this test set."


def significant(number: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.{max(0, 2 - int(np.floor(np.log10(rounded)))) if rounded > 0 else 0}f}"


def metric_title(metric: str) -> str:
    title, unit = METRICS[metric].title, METRICS[metric].unit
    return f"{title} ({unit})" if unit else title


def directions(metrics: Sequence[str]) -> list[str]:
    return [
        f"Lower {METRICS[name].title} is better." for name in metrics if not METRICS[name].higher_is_better
    ]


def set_heading(sheet: Sheet, dataset: str) -> Value:
    return Value(dataset, notes=(sheet.set_notes[dataset],) if dataset in sheet.set_notes else ())


def _origin(entrant: Entrant, model: ModelInfo) -> str:
    parts = [model.origin.rstrip(".")]
    if model.training:
        label = "our reading, our recipe" if entrant.ours else "trained with sisr train"
        data = " and ".join(dict.fromkeys(stage.data for stage in model.training))
        parts += [label * (label not in model.origin.lower()), f"data: {data}"]
    elif model.trained_on not in model.origin:
        parts.append(f"trained on {model.trained_on}")
    return "; ".join(filter(None, parts))


def _weights(entrant: Entrant, model: ModelInfo) -> str:
    parts = []
    if stages := model.training:
        parts += [
            counted(sum(stage.steps for stage in stages), "step"),
            f"{significant(sum(stage.flops for stage in stages) / 1e15)} PFLOP",
            f"last stage {stages[-1].stage}",
        ]
    if entrant.has_namesake and model.weights_sha256:
        parts.append(f"SHA-256 {model.weights_sha256[:8]}")
    return ", ".join(parts)


def _by_scale(texts: dict[int, str]) -> list[str]:
    """One sentence for the scales that share a text. It names them unless that is all of them."""
    sentences = []
    for text in filter(None, dict.fromkeys(texts.values())):
        scales = [f"×{scale}" for scale in texts if texts[scale] == text]
        sentences.append(f"{text}." if len(scales) == len(texts) else f"{', '.join(scales)}: {text}.")
    return sentences


def heading(entrant: Entrant, scales: Collection[int]) -> Value:
    """The entrant's name, with a footnote on whose weights it has at these scales."""
    models = {scale: entrant.models[scale] for scale in sorted(scales) if scale in entrant.models}
    sentences = [
        sentence
        for describe in (_origin, _weights)
        for sentence in _by_scale({scale: describe(entrant, model) for scale, model in models.items()})
    ]
    return Value(entrant.label, notes=(f"{entrant.label}: {' '.join(sentences)}",) if sentences else ())


def missing(entrant: Entrant, scale: int) -> Value:
    if scale in entrant.models or entrant.method == "bicubic":
        return absent("Not measured yet.")
    return absent("No weights yet: these results hold no row of this method at this scale.")


def _left_out(scored: Scored, taken: int) -> tuple[str, ...]:
    total, same = len(scored.scores), int(identical(scored.scores).sum())
    causes = {
        "identical to the reference (infinite PSNR)": same,
        "with an undefined score": total - same - taken,
    }
    listed = " and ".join(f"{number} {cause}" for cause, number in causes.items() if number)
    start = f"Mean over {taken} of {total} pictures" if taken else "No mean"
    return (f"{start}. Left out: {listed}.",) if listed else ()


def mean(
    entrant: Entrant, dataset: str, scale: int, metric: str, interval: bool = False, digits: int = 0
) -> Value:
    """`digits` overrides the metric's own."""
    scored = entrant.scored.get((dataset, scale))
    if scored is None or metric not in scored.scores:
        return missing(entrant, scale)
    found, digits = estimate(usable(scored.scores, metric)), digits or METRICS[metric].digits
    notes = _left_out(scored, found.count)
    if not found.count:
        return absent(*notes)
    text = f"{found.mean:.{digits}f}"
    margin = f"±{found.margin:.{digits}f}" if interval and found.count > 1 else ""
    seen = (_SEEN,) if dataset in entrant.models[scale].seen else ()
    return Value(text, scored.source, seen + notes, margin, float(text))


def ranked_means(
    entrants: Sequence[Entrant],
    dataset: str,
    scale: int,
    metric: str,
    places: int = 1,
    interval: bool = False,
    digits: int = 0,
) -> list[Value]:
    """Each entrant's mean. Only means over the same pictures, the most that any takes, compete."""
    means = [mean(entrant, dataset, scale, metric, interval, digits) for entrant in entrants]
    taken = {
        place: tuple(usable(entrant.scored[dataset, scale].scores, metric).index)
        for place, entrant in enumerate(entrants)
        if means[place].number is not None
    }
    fullest = max(taken.values(), key=len, default=())
    for place in (place for place, pictures in taken.items() if pictures != fullest):
        notes = (*means[place].notes, "Not ranked, since the other means are over other pictures.")
        means[place] = replace(means[place], number=None, notes=notes)
    return ranked(means, METRICS[metric].higher_is_better, places)
