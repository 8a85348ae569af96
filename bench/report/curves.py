"""A study's validation PSNR and each of its loss terms, over steps. The same rows give the same bytes."""

from typing import Any

import pandas as pd

from bench.report.figure import STYLE, Plot, drawable, vector_files
from bench.studies.folder import VALIDATION, StudyResults

_ACROSS = 3
_POINTS = 100
_PSNR_SPAN = 4.0
_LOG_RATIO = 30


def _line(curves: pd.DataFrame, variant: str, term: str) -> pd.Series:
    """The mean over seeds, and over enough neighbouring steps to leave about `_POINTS`."""
    means = curves[curves["variant"] == variant].groupby("step")[term].mean().dropna().reset_index()
    return means.groupby(means.index // (1 + len(means) // (_POINTS + 1))).mean().set_index("step")[term]


def _panel(axes: Any, term: str, lines: dict[int, pd.Series]) -> None:
    low, high = min(line.min() for line in lines.values()), max(line.max() for line in lines.values())
    if high < 0:
        term, low, high, lines = f"minus {term}", -high, -low, {n: -line for n, line in lines.items()}
    for n, line in lines.items():
        marker = "." if term == VALIDATION or len(line) == 1 else ""
        axes.plot(line, color=f"C{n % 10}", linestyle="-" if n < 10 else "--", linewidth=1, marker=marker)
    if term == VALIDATION and high - low > _PSNR_SPAN:
        axes.set_ylim(high - _PSNR_SPAN, high + 0.1)
    elif 0 < low < high / _LOG_RATIO:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter("")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Step", title="Validation PSNR (dB)" if term == VALIDATION else drawable(term))
    axes.grid(alpha=0.3)


def curve_plot(results: StudyResults) -> Plot | None:
    variants = list(dict.fromkeys(results.curves["variant"]))
    terms = dict.fromkeys([VALIDATION, *(term for run in results.provenance.runs for term in run.losses)])
    every = {term: [_line(results.curves, variant, term) for variant in variants] for term in terms}
    panels = {term: {n: line for n, line in enumerate(lines) if line.any()} for term, lines in every.items()}
    panels = {term: lines for term, lines in panels.items() if lines}
    if not panels:
        return None
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    with matplotlib.style.context(STYLE):
        across, down = min(len(panels), _ACROSS), -(-len(panels) // _ACROSS)
        figure = Figure(figsize=(7, 2.1 * down + 0.1 + 0.18 * -(-len(variants) // 4)), layout="constrained")
        for place, (term, lines) in enumerate(panels.items(), 1):
            _panel(figure.add_subplot(down, across, place), term, lines)
        keys = [
            Line2D([], [], color=f"C{n % 10}", linestyle="-" if n < 10 else "--")
            for n in range(len(variants))
        ]
        figure.legend(keys, list(map(drawable, variants)), loc="outside lower center", ncols=4, frameon=False)
        files = vector_files(figure)
    caption = (
        f"Study {results.study.name}: validation PSNR and each weighted loss term, as means over seeds. "
        f"PSNR more than {_PSNR_SPAN:g} dB below the best is off the scale, and a term that is always 0 is "
        "not drawn. No checkpoint was chosen by these curves."
    )
    return Plot(caption, files)
