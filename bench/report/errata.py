"""Where the papers' printed numbers disagree with each other or with other papers, recomputed."""

from collections.abc import Iterator
from statistics import fmean

from bench.metrics import METRICS
from bench.report.equations import dual_equations, egan_equations
from bench.report.printed import dual_batches, dual_losses, egan_table, published
from bench.report.sheet import STANDARD_SETS
from bench.report.table import Column, Table, signed

METHODS = ("srcnn", "vdsr", "drrn", "srgan", "egan")
CELLS = [(dataset, scale) for dataset in STANDARD_SETS for scale in (2, 3, 4)]
_PUBLISHED = {"srcnn": "SRCNN", "vdsr": "VDSR", "drrn": "DRRN-B1U25"}

Key = tuple[str, str, int, str]


def printed(table: int, *key: str | int) -> float:
    return egan_table(table)[key].number  # type: ignore[index, return-value]


def at_x4(table: int, method: str, metric: str) -> list[float]:
    return [printed(table, method, dataset, 4, metric) for dataset in STANDARD_SETS]


def wins(metric: str) -> int:
    """The cells of Table 4 in which EGAN is best."""
    return sum(max(METHODS, key=lambda m: printed(4, m, *cell, metric)) == "egan" for cell in CELLS)


def times_faster_than(method: str) -> float:
    return fmean(a / b for a, b in zip(at_x4(3, method, "time_s"), at_x4(3, "egan", "time_s"), strict=True))


def lead_over_srgan(table: int) -> float:
    return fmean(at_x4(table, "egan", "psnr")) - fmean(at_x4(table, "srgan", "psnr"))


def _published(title: str) -> dict[tuple[str, int, str], float]:
    means = next(paper.means for paper in published() if paper.title == title)
    return {cell: float(value.text) for cell, value in means.items()}


def beside_published() -> dict[Key, tuple[float, float]]:
    """Table 4's baseline cells: as printed, and as earlier papers published them."""
    return {
        (method, *cell): (printed(4, method, *cell), number)
        for method, title in _PUBLISHED.items()
        for cell, number in _published(title).items()
    }


def _name(key: Key) -> str:
    return f"{key[0].upper()}'s {METRICS[key[3]].title} on {key[1]} ×{key[2]}"


def _egan() -> Iterator[tuple[str, str]]:
    shared = {key: printed(4, *key) - printed(3, *key) for key in egan_table(3) if key[3] == "psnr"}
    worst = max(shared, key=lambda key: abs(shared[key]))
    yield (
        "Tables 3 and 4",
        f"They differ in {sum(map(bool, shared.values()))} of the {len(shared)} PSNRs that both print, by up "
        f"to {abs(shared[worst]):.2f} dB ({_name(worst)}).",
    )
    same = sum(printed(3, "drrn", s, 4, "psnr") == _published("LapSRN")[s, 4, "psnr"] for s in STANDARD_SETS)
    yield "Table 3", f"DRRN's PSNR equals LapSRN's published one on {same} of {len(STANDARD_SETS)} sets."
    growth = {
        m: printed(3, m, "Urban100", 4, "time_s") / printed(3, m, "BSD100", 4, "time_s") for m in METHODS
    }
    yield (
        "Table 3",
        "Each method costs a fixed amount per pixel, yet Urban100 takes this many times as long as BSD100: "
        f"{', '.join(f'{method.upper()} {ratio:.1f}' for method, ratio in growth.items())}.",
    )
    for key, value in egan_table(4).items():
        if float(value.text) != value.number:
            yield "Table 4", f"{_name(key)} is printed as {value.text}. {' '.join(value.notes)}"
    drrn = {key: pair for key, pair in beside_published().items() if key[0] == "drrn" and pair[0] != pair[1]}
    listed = "; ".join(
        f"{_name(key).partition(' ')[2]}, {egan_table(4)[key].text} against {pair[1]:g}"
        for key, pair in drrn.items()
    )
    lower = sum(own < other for own, other in drrn.values())
    yield (
        "Table 4",
        f"{len(drrn)} DRRN cells differ from the published ones, and {lower} are lower: {listed}.",
    )
    counts = ", ".join(f"{wins(metric)} for {METRICS[metric].title}" for metric in ("psnr", "ssim", "ifc"))
    yield (
        "Section 4.3",
        f"The text has EGAN best on every metric. Of Table 4's {len(CELLS)} rows it leads {counts}.",
    )
    yield (
        "Section 4.3",
        "The text has EGAN 0.6 dB above SRGAN in the same time. The lead at ×4 is "
        f"{lead_over_srgan(3):.2f} dB in Table 3 and {lead_over_srgan(4):.2f} dB in Table 4, and SRGAN takes "
        f"{times_faster_than('srgan'):.2f} times as long.",
    )
    whole = {key[1]: printed(1, *key) for key in egan_table(1)}  # Its last row is the full model.
    gaps = " and ".join(
        f"{signed(psnr - printed(4, 'egan', dataset, 2, 'psnr'), 2)} dB on {dataset}"
        for dataset, psnr in whole.items()
    )
    yield (
        "Table 1",
        "It states no scale. At ×2, the only one that fits, its full model differs "
        f"from Table 4's by {gaps}.",
    )


def _dual() -> Iterator[tuple[str, str]]:
    loss = dual_losses()
    yield (
        "Ablation",
        f"{loss['no_residual_no_attention']:g} dB is credited to residuals and attention together, and then "
        f"to attention alone, whose removal costs {loss['no_attention']:g} dB.",
    )
    yield (
        "Training",
        "All networks are said to share one setting; the batch is given as "
        f"{' and as '.join(map(str, dual_batches()))}.",
    )


def errata_table() -> Table:
    return Table(
        "errata",
        "Where the papers disagree with themselves or with others, recomputed from what they print.",
        [
            Column("Paper", left=True, once=True),
            Column("Where", left=True),
            Column("Observation", left=True, wrap=0.68),
        ],
        [
            [["EGAN", *row] for row in (*_egan(), *egan_equations())],
            [["Dual regression", *row] for row in (*_dual(), *dual_equations())],
        ],
        [
            "These are observations about the texts, and none shows how a discrepancy "
            "arose. Published values were read from later papers' tables."
        ],
    )
