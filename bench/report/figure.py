"""PSNR against time and against MACs. The same rows give the same bytes."""

import io
import math
from collections import Counter
from dataclasses import dataclass

from bench.report.latex import code_point
from bench.report.sheet import Entrant, Sheet, Timed, in_order
from bench.report.timing import machines
from bench.report.values import mean

_MARKERS = "osD^vP<X>ph"
_PANELS_ACROSS = 3


@dataclass(frozen=True)
class Plot:
    caption: str
    files: dict[str, bytes]
    """By suffix."""


def _best_covered(sheet: Sheet) -> tuple[str, int] | None:
    """The set and scale at which most methods have a PSNR and a time; in a tie, the larger."""
    counts = Counter(
        cell
        for entrant in sheet.entrants
        for cell in {key[:2] for key in entrant.timed}
        if mean(entrant, *cell, "psnr").number is not None
    )
    sets = in_order(name for name, _ in counts)
    return max(counts, key=lambda cell: (counts[cell], cell[1], sets.index(cell[0])), default=None)


def _panels(sheet: Sheet, dataset: str, scale: int) -> list[tuple[str, dict[Entrant, tuple[float, Timed]]]]:
    panels, macs = [], {}
    for machine in machines(sheet.entrants, [scale], [dataset]):
        timings = {e: timed for e in sheet.entrants if (timed := e.timed.get((dataset, scale, machine)))}
        times = {entrant: (timed.row.median_s, timed) for entrant, timed in timings.items()}
        panels.append((f"Seconds per picture\n{machine.device}\n{machine.setting}", times))
        for entrant, timed in timings.items():
            if timed.row.macs > 0 and (entrant not in macs or not timed.row.image):
                macs[entrant] = (timed.row.macs / 1e9, timed)
    return [*panels, ("GMACs per picture", macs)] if macs else panels


def _decade(tick: float, _place: float) -> str:
    """Without markup, which is off so that users' names stay text."""
    return "10" + str(round(math.log10(tick))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _drawable(text: str) -> str:
    """The font that matplotlib carries covers Latin, Greek and Cyrillic."""
    return "".join(c if c == "\n" or (c.isprintable() and c < "\u0500") else code_point(c) for c in text)


def cost_plot(sheet: Sheet, creator: str) -> Plot | None:
    if not (cell := _best_covered(sheet)):
        return None
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    panels = _panels(sheet, *cell)
    psnr = {
        e: mean(e, *cell, "psnr").number for e in sheet.entrants if any(e in points for _, points in panels)
    }
    shown = {entrant: number for entrant, number in psnr.items() if number is not None}
    looks: dict[Entrant, dict] = {
        entrant: {"color": f"C{place % 10}", "marker": _MARKERS[place % len(_MARKERS)], "linestyle": ""}
        for place, entrant in enumerate(shown)
    }
    settings = {"font.size": 8, "svg.hashsalt": creator, "text.parse_math": False, "pdf.fonttype": 42}
    with matplotlib.style.context(["default", settings]):
        across, down = min(len(panels), _PANELS_ACROSS), -(-len(panels) // _PANELS_ACROSS)
        figure = Figure(figsize=(7, 2.6 * down + 0.1 + 0.18 * -(-len(shown) // 4)), layout="constrained")
        for place, (title, points) in enumerate(panels):
            axes = figure.add_subplot(down, across, place + 1, sharey=figure.axes[0] if place else None)
            for entrant in (entrant for entrant in shown if entrant in points):
                cost, timed = points[entrant]
                axes.plot(
                    cost, shown[entrant], fillstyle="none" if timed.row.image else "full", **looks[entrant]
                )
            axes.set(xscale="log", xlabel=_drawable(title), ylabel="" if place % across else "PSNR (dB)")
            # At least a decade, so that the axis has a labelled tick.
            costs = [cost for cost, _ in points.values() if cost > 0] or [1]
            axes.set_xlim(min(costs) / 3.2, max(costs) * 3.2)
            axes.xaxis.set_major_formatter(_decade)
            axes.xaxis.set_minor_formatter("")
            axes.margins(y=0.08)
            axes.grid(alpha=0.3)
        figure.legend(
            [Line2D([], [], **look) for look in looks.values()],
            [f" {_drawable(entrant.label)}" for entrant in shown],  # A leading underscore would hide it.
            loc="outside lower center",
            ncols=4,
            frameon=False,
            handletextpad=0,
        )
        files = {}
        for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, metadata={"Creator": creator, date: None})
            files[suffix] = buffer.getvalue()
    caption = (
        f"Mean PSNR on {cell[0]} at ×{cell[1]} under the {sheet.protocol} protocol, against time and MACs. "
        "Up and to the left is better. A hollow marker means that one picture stood for the set. "
        "A method without counted MACs has no point for them."
    )
    return Plot(caption, files)
