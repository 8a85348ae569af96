"""The two papers' tables in their own shapes, and ours set beside what EGAN's paper prints."""

from collections.abc import Iterable, Sequence

from bench.metrics import METRICS
from bench.report.printed import egan_table
from bench.report.sheet import STANDARD_SETS, Entrant, Machine, Sheet
from bench.report.table import Column, Row, Table, Value, signed
from bench.report.timing import cost_table, machines, ranked_seconds, seconds
from bench.report.values import heading, mean, ranked_means, significant

PROTOCOL = "classic"
_SCALES = (2, 3, 4)
_SETS = list(STANDARD_SETS)
_DIGITS = {"psnr": 2, "ssim": 4, "ifc": 2}
"""As the papers print them."""
_METRICS = list(_DIGITS)
_EGAN = ("srcnn", "vdsr", "drrn", "srgan", "egan")
_BESIDE_EGAN = ("bicubic", *_EGAN, "egan@pretrain", "dualreg")
_DUAL = ("bicubic", "srcnn", "drcn", "espcn", "srgan", "dualreg")
_NAMES = {"bicubic": "Bicubic", "egan@pretrain": "EGAN (pixel loss)", "dualreg": "Dual regression"}

_BOLD = "The best of each row is in bold; ties at the precision shown share it."
_OUR_TIMES = (
    "T is the median time per picture. Our times describe our reading of these networks on this device: "
    "they cannot confirm or refute the authors' ratios."
)
_PRECISION = "P comes from the scoring run, whatever the precision of the timing."
_DIFFERENCE = "A difference is ours minus the printed value."


def _entrants(sheet: Sheet, methods: Sequence[str]) -> list[Entrant]:
    """Those of the sheet, and an empty one for each method that it lacks."""
    return [
        entrant
        for method in methods
        for entrant in [e for e in sheet.entrants if e.method == method]
        or [Entrant(method, "", _NAMES.get(method, method.upper()))]
    ]


def _any_cell(entrants: Sequence[Entrant], sets: Sequence[str], scales: Sequence[int]) -> bool:
    return any(cell[0] in sets and cell[1] in scales for e in entrants for cell in [*e.scored, *e.timed])


def _left(*titles: str) -> list[Column]:
    return [Column(title, left=True, once=True) for title in titles]


def _flat(pairs: Iterable[Sequence[Value]]) -> list[Value]:
    return [value for pair in pairs for value in pair]


def _quality(
    label: str, name: str, entrants: Sequence[Entrant], sets: Sequence[str], metrics: Sequence[str]
) -> Table:
    def row(dataset: str, scale: int) -> Row:
        by_metric = [
            ranked_means(entrants, dataset, scale, metric, digits=_DIGITS[metric]) for metric in metrics
        ]
        return [dataset, f"×{scale}", *zip(*by_metric, strict=True)]

    titles = "/".join(METRICS[metric].title for metric in metrics)
    return Table(
        label,
        f"{name}, measured by us: mean {titles} under the {PROTOCOL} protocol. PSNR is in dB.",
        [*_left("Set", "Scale"), *(Column(heading(entrant, _SCALES)) for entrant in entrants)],
        [[row(dataset, scale) for scale in _SCALES] for dataset in sets],
        [_BOLD],
    )


def _difference(ours: Value, printed: Value, metric: str) -> Value:
    if ours.number is None or printed.number is None:
        return ours
    if metric == "time_s":
        return Value(f"×{significant(ours.number / printed.number)}", ours.source)
    return Value(signed(ours.number - printed.number, _DIGITS[metric]), ours.source)


def _beside(
    table: int, entrant: Entrant, dataset: str, scale: int, ours: dict[str, Value]
) -> dict[str, list[Value]]:
    printed = [egan_table(table)[entrant.method, dataset, scale, metric] for metric in ours]
    differences = list(map(_difference, ours.values(), printed, ours))
    return {"printed": printed, "ours": list(ours.values()), "difference": differences}


def _table4_printed(entrants: Sequence[Entrant]) -> Table:
    def section(dataset: str, scale: int) -> list[Row]:
        cells = [
            _beside(
                4, e, dataset, scale, {m: mean(e, dataset, scale, m, digits=_DIGITS[m]) for m in _METRICS}
            )
            for e in entrants
        ]
        return [[dataset, f"×{scale}", kind, *(cell[kind] for cell in cells)] for kind in cells[0]]

    return Table(
        "table4-printed",
        f"EGAN's Table 4 as printed, beside our PSNR/SSIM/IFC under the {PROTOCOL} protocol.",
        [*_left("Set", "Scale", "Value"), *(Column(heading(entrant, _SCALES)) for entrant in entrants)],
        [section(dataset, scale) for dataset in _SETS for scale in _SCALES],
        [_DIFFERENCE, "The paper states no protocol, and IFC is sensitive to it."],
    )


def _speed_columns(entrants: Sequence[Entrant]) -> list[Column]:
    return [Column(title, heading(entrant, [4])) for entrant in entrants for title in ("P (dB)", "T (s)")]


def _speed_caption(machine: Machine | None) -> str:
    time = f"time on {machine}" if machine else "time"
    return f"mean PSNR at ×4 under the {PROTOCOL} protocol, and {time}."


def _table3(label: str, entrants: Sequence[Entrant], machine: Machine | None) -> Table:
    def row(dataset: str) -> Row:
        psnr, time = ranked_means(entrants, dataset, 4, "psnr"), ranked_seconds(entrants, dataset, 4, machine)
        return [dataset, *_flat(zip(psnr, time, strict=True))]

    return Table(
        label,
        f"EGAN's Table 3, measured by us: {_speed_caption(machine)}",
        [*_left("Set"), *_speed_columns(entrants)],
        [[row(dataset) for dataset in _SETS]],
        [_BOLD, _OUR_TIMES, _PRECISION],
    )


def _table3_printed(label: str, entrants: Sequence[Entrant], machine: Machine | None) -> Table:
    def section(dataset: str) -> list[Row]:
        ours = [
            {"psnr": mean(e, dataset, 4, "psnr"), "time_s": seconds(e, dataset, 4, machine)} for e in entrants
        ]
        cells = [_beside(3, entrant, dataset, 4, own) for entrant, own in zip(entrants, ours, strict=True)]
        return [[dataset, kind, *_flat(cell[kind] for cell in cells)] for kind in cells[0]]

    other_machine = "For T it is ours over the printed time, which comes from another machine."
    return Table(
        label,
        f"EGAN's Table 3 as printed, beside our {_speed_caption(machine)}",
        [*_left("Set", "Value"), *_speed_columns(entrants)],
        [section(dataset) for dataset in _SETS],
        [_DIFFERENCE, other_machine, _OUR_TIMES, _PRECISION],
    )


def paper_tables(sheet: Sheet) -> dict[str, list[Table]]:
    """By file name, the tables of which the sheet holds at least one cell."""
    tables: dict[str, list[Table]] = {}
    if sheet.protocol != PROTOCOL:
        return tables
    egan, beside, dual = (_entrants(sheet, methods) for methods in (_EGAN, _BESIDE_EGAN, _DUAL))
    if _any_cell(beside, _SETS, _SCALES):
        tables["table3"], tables["table3_printed"] = [], []
        timed_on: Sequence[Machine | None] = machines(egan, [4], _SETS)
        for place, machine in enumerate(timed_on or [None], 1):
            tables["table3"].append(_table3(f"table3-{place}", egan, machine))
            if machine:
                tables["table3"].append(cost_table(f"table3-cost-{place}", egan, machine, [4], _SETS))
            tables["table3_printed"].append(_table3_printed(f"table3-printed-{place}", egan, machine))
        tables["table4"] = [_quality("table4", "EGAN's Table 4", beside, _SETS, _METRICS)]
        tables["table4_printed"] = [_table4_printed(egan)]
    if _any_cell(dual, _SETS[:3], _SCALES):
        name = "The dual-regression paper's Table 2"
        tables["dual_table2"] = [_quality("dual-table2", name, dual, _SETS[:3], _METRICS[:2])]
    return tables
