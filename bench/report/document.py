"""The report: each table in a file of its own, and all of them in one Markdown and one LaTeX document."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.errors import InputError
from bench.files import write_atomically
from bench.report import latex, markdown
from bench.report.comparison import comparison_tables
from bench.report.crops import Comparison, crop_figure
from bench.report.figure import STAMP, Plot, cost_plot
from bench.report.paired import paired_tables
from bench.report.papers import paper_tables
from bench.report.sheet import Sheet, collect
from bench.report.table import Table
from bench.report.timing import cost_tables
from bench.results import Results

_COMMENTS = {
    ".md": f"<!-- {STAMP}. The next report overwrites this file. -->\n",
    ".tex": f"% {STAMP}. The next report overwrites this file. It needs booktabs and graphicx.\n",
}
_TITLE = "Super-resolution results"
_SECTIONS = {
    "table3": "EGAN's Table 3: quality and time",
    "table3_printed": "EGAN's Table 3: printed and ours",
    "table4": "EGAN's Table 4: quality",
    "table4_printed": "EGAN's Table 4: printed and ours",
    "dual_table2": "The dual-regression paper's Table 2",
    "comparison": "All methods",
    "paired": "Paired tests",
    "timings": "Time and cost of all methods",
}
_PLOT = "psnr_cost"
_CROPS = "crops"
_FIGURES = {_PLOT: "Quality against cost", _CROPS: "Crops"}
_PREAMBLE = rf"""\documentclass[a4paper]{{article}}
\usepackage[margin=2cm]{{geometry}}
\usepackage{{booktabs,graphicx}}
\setlength{{\belowcaptionskip}}{{2pt}}
\makeatletter\setlength{{\@fptop}}{{0pt}}\setlength{{\@fpsep}}{{20pt}}\makeatother
\begin{{document}}
\begin{{center}}\LARGE {_TITLE}\end{{center}}
"""


def _tables(sheets: Sequence[Sheet]) -> dict[str, list[Table]]:
    tables = {name: some for sheet in sheets for name, some in paper_tables(sheet).items()}
    tables |= {"comparison": list(comparison_tables(sheets)), "paired": list(paired_tables(sheets))}
    tables["timings"] = list(cost_tables(sheets))
    return {name: some for name, some in tables.items() if some}


def _file(name: str, plot: Plot, preferred: str) -> str:
    return f"{name}.{preferred if preferred in plot.files else 'png'}"


def _readme(tables: dict[str, str], figures: dict[str, dict[str, Plot]]) -> str:
    sections = {_SECTIONS[name]: text for name, text in tables.items()}
    for title, plots in figures.items():
        sections[title] = "\n".join(
            f"![{title}]({_file(name, plot, 'svg')})\n\n{markdown.escape(plot.caption)}\n"
            for name, plot in plots.items()
        )
    return f"\n# {_TITLE}\n" + "".join(f"\n## {title}\n\n{text}" for title, text in sections.items())


def _article(tables: dict[str, str], figures: dict[str, dict[str, Plot]]) -> str:
    sections = {_SECTIONS[name]: text for name, text in tables.items()}
    for title, plots in figures.items():
        sections[title] = "".join(
            "\\begin{figure}[!htbp]\n\\centering\n"
            f"\\includegraphics[width=\\linewidth]{{{_file(name, plot, 'pdf')}}}\n"
            f"\\caption{{{latex.escape(plot.caption)}}}\n\\end{{figure}}\n"
            for name, plot in plots.items()
        )
    body = "".join(
        f"\n\\section*{{{latex.escape(title)}}}\n{text}\\clearpage\n" for title, text in sections.items()
    )
    return f"{_PREAMBLE}{body}\\end{{document}}\n"


def _files(sheets: Sequence[Sheet], crops: Sequence[Comparison]) -> dict[str, bytes]:
    tables = _tables(sheets)
    if not tables:
        raise InputError("scores.csv: no rows to report")
    drawn = {_PLOT: list(filter(None, map(cost_plot, sheets))), _CROPS: list(map(crop_figure, crops))}
    figures = {
        _FIGURES[kind]: {
            kind if place == 1 else f"{kind}_{place}": plot for place, plot in enumerate(plots, 1)
        }
        for kind, plots in drawn.items()
        if plots
    }
    files = {
        f"{name}.{suffix}": data
        for plots in figures.values()
        for name, plot in plots.items()
        for suffix, data in plot.files.items()
    }
    for suffix, render, whole, gather in (
        (".md", markdown.render, "README", _readme),
        (".tex", latex.render, "report", _article),
    ):
        texts = {name: "\n".join(map(render, some)) for name, some in tables.items()}
        for name, text in (texts | {whole: gather(texts, figures)}).items():
            files[name + suffix] = (_COMMENTS[suffix] + text).encode()
    return files


def _is_generated(path: Path) -> bool:
    """A text says so on its first line, and a figure in its metadata."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    return STAMP.encode() in (content.partition(b"\n")[0] if path.suffix in _COMMENTS else content)


def write_generated(files: Mapping[str, bytes], out: Path) -> list[Path]:
    """Write these files, by name, unless one would replace a file that is the user's."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: not a folder")
    paths = [out / name for name in sorted(files)]
    for path in paths:
        if path.exists() and not _is_generated(path):
            raise InputError(f"{path}: not written by an earlier report; move it, or choose another folder")
    for path in paths:
        write_atomically(path, files[path.name])
    return paths


def write_report(
    results: Sequence[Results],
    out: Path,
    *,
    measured: Results | None = None,
    crops: Sequence[Comparison] = (),
) -> list[Path]:
    """Write the report into `out`, and remove the tables and figures of an earlier one that it lacks.

    `results` are marked as recorded. The cells of `measured` replace theirs, and are marked as measured now.
    """
    written = write_generated(_files(collect(results, [measured] if measured else []), crops), out)
    patterns = [name + suffix for name in _SECTIONS for suffix in _COMMENTS]
    patterns += [
        f"{kind}{number}.{suffix}"
        for kind in _FIGURES
        for number in ("", "_[2-9]", "_[1-9][0-9]")
        for suffix in ("svg", "pdf", "png")
    ]
    for path in [path for pattern in patterns for path in out.glob(pattern)]:
        if path not in written and _is_generated(path):
            path.unlink()
    return written
