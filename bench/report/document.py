"""The report: each table in a file of its own, and all of them in one Markdown and one LaTeX document."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.errors import InputError
from bench.files import write_together
from bench.report import latex, markdown
from bench.report.claims import claim_tables
from bench.report.comparison import comparison_tables
from bench.report.crops import Comparison, crop_figure
from bench.report.curves import curve_plot
from bench.report.errata import errata_table
from bench.report.figure import STAMP, Plot, cost_plot
from bench.report.paired import paired_tables
from bench.report.papers import paper_tables
from bench.report.pyramid import pyramid_figure
from bench.report.readings import readings_table
from bench.report.sheet import Sheet, collect
from bench.report.studies import study_tables
from bench.report.table import Source, Table
from bench.report.timing import cost_tables
from bench.results import RECORD, Results
from bench.studies.folder import StudyResults, studies_under

_COMMENTS = {
    ".md": f"<!-- {STAMP}. The next report overwrites this file. -->\n",
    ".tex": f"% {STAMP}. The next report overwrites this file. It needs booktabs and graphicx.\n",
}
_TITLE = "Super-resolution results"
_SECTIONS = {
    "summary": "What reproduces",
    "table3": "EGAN's Table 3: quality and time",
    "table3_printed": "EGAN's Table 3: printed and ours",
    "table4": "EGAN's Table 4: quality",
    "table4_printed": "EGAN's Table 4: printed and ours",
    "dual_table2": "The dual-regression paper's Table 2",
    "comparison": "All methods",
    "paired": "Paired tests",
    "timings": "Time and cost of all methods",
    "claims": "The papers' claims",
    "errata": "Misprints and contradictions in the papers",
    "readings": "Our readings of the papers",
}
_STUDY = "study_"
_PLOT = "psnr_cost"
_CROPS = "crops"
_PYRAMID = "pyramid"
_FIGURES = {_PLOT: "Quality against cost", _CROPS: "Crops", _PYRAMID: "EGAN's pyramid"}
_PREAMBLE = rf"""\documentclass[a4paper]{{article}}
\usepackage[margin=2cm]{{geometry}}
\usepackage{{booktabs,graphicx}}
\setlength{{\belowcaptionskip}}{{2pt}}
\makeatletter\setlength{{\@fptop}}{{0pt}}\setlength{{\@fpsep}}{{20pt}}\makeatother
\begin{{document}}
\begin{{center}}\LARGE {_TITLE}\end{{center}}
"""


@dataclass
class _Section:
    name: str
    """Of the files that hold its tables."""
    title: str
    tables: Sequence[Table] = ()
    plots: Mapping[str, Plot] = field(default_factory=dict)


def _named(tables: Mapping[str, Sequence[Table]]) -> list[_Section]:
    return [_Section(name, _SECTIONS[name], some) for name, some in tables.items() if some]


def _score_sections(sheets: Sequence[Sheet], crops: Sequence[Comparison]) -> list[_Section]:
    tables = {name: some for sheet in sheets for name, some in paper_tables(sheet).items()}
    tables |= {"comparison": list(comparison_tables(sheets)), "paired": list(paired_tables(sheets))}
    tables["timings"] = list(cost_tables(sheets))
    sections = _named(tables)
    drawn = {_PLOT: list(filter(None, map(cost_plot, sheets))), _CROPS: list(map(crop_figure, crops))}
    for kind, plots in drawn.items():
        if named := {kind if n == 1 else f"{kind}_{n}": plot for n, plot in enumerate(plots, 1)}:
            sections.append(_Section(kind, _FIGURES[kind], plots=named))
    return sections


def _study_sections(studies: Sequence[StudyResults]) -> list[_Section]:
    sections: dict[str, _Section] = {}
    for results in studies:
        name = _STUDY + re.sub(r"[^a-z0-9]+", "-", results.study.name.lower())
        name += f"_{len(sections) + 1}" * (name in sections)
        plots = {name: plot} if (plot := curve_plot(results)) else {}
        title = f"Study: {results.study.title or results.study.name}"
        sections[name] = _Section(name, title, study_tables(results, name, Source.RECORDED), plots)
    return list(sections.values())


def _file(name: str, plot: Plot, preferred: str) -> str:
    return f"{name}.{preferred if preferred in plot.files else 'png'}"


def _markdown_section(section: _Section, tables: str) -> str:
    title = markdown.escape(section.title)
    figures = (
        f"![{title}]({_file(name, plot, 'svg')})\n\n{markdown.escape(plot.caption)}\n"
        for name, plot in section.plots.items()
    )
    return f"\n## {title}\n\n" + "\n".join(filter(None, [tables, *figures]))


def _latex_section(section: _Section, tables: str) -> str:
    figures = "".join(
        "\\begin{figure}[!htbp]\n\\centering\n"
        f"\\includegraphics[width=\\linewidth]{{{_file(name, plot, 'pdf')}}}\n"
        f"\\caption{{{latex.escape(plot.caption)}}}\n\\end{{figure}}\n"
        for name, plot in section.plots.items()
    )
    return f"\n\\section*{{{latex.escape(section.title)}}}\n{tables}{figures}\\clearpage\n"


def _files(sections: Sequence[_Section]) -> dict[str, bytes]:
    files = {
        f"{name}.{suffix}": data
        for section in sections
        for name, plot in section.plots.items()
        for suffix, data in plot.files.items()
    }
    for suffix, render, whole, start, wrap, end in (
        (".md", markdown.render, "README", f"\n# {_TITLE}\n", _markdown_section, ""),
        (".tex", latex.render, "report", _PREAMBLE, _latex_section, "\\end{document}\n"),
    ):
        texts = {section.name: "\n".join(map(render, section.tables)) for section in sections}
        texts[whole] = start + "".join(wrap(section, texts[section.name]) for section in sections) + end
        files |= {name + suffix: (_COMMENTS[suffix] + text).encode() for name, text in texts.items() if text}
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
    write_together({path: files[path.name] for path in paths})
    return paths


def write_report(
    results: Sequence[Results],
    out: Path,
    *,
    measured: Results | None = None,
    crops: Sequence[Comparison] = (),
    studies: Sequence[StudyResults] = (),
) -> list[Path]:
    """Write the report into `out`, and remove the tables and figures of an earlier one that it lacks.

    `results` are marked as recorded. The cells of `measured` replace theirs, and are marked as measured now.
    The studies in their folders join `studies`. If one of them is the record, the papers' claims are judged.
    """
    now = [measured] if measured else []
    folders = {one.folder.resolve(): one for one in results if one.folder}
    kept = {folder: studies_under(folder) for folder in folders}
    sections = _score_sections(collect(results, now), crops)
    sections += _study_sections([*(study for some in kept.values() for study in some), *studies])
    if record := folders.get(RECORD.resolve()):
        # Without the other folders, whose rows could carry our methods' names.
        summary, claims = claim_tables(collect([record], now)[0], kept[RECORD.resolve()])
        last = _named({"claims": claims, "errata": [errata_table()], "readings": [readings_table()]})
        last.append(_Section(_PYRAMID, _FIGURES[_PYRAMID], plots={_PYRAMID: pyramid_figure()}))
        sections = [*_named({"summary": [summary]}), *sections, *last]
    if not sections:
        raise InputError("scores.csv: no rows to report")
    written = write_generated(_files(sections), out)
    patterns = [name + suffix for name in _SECTIONS for suffix in _COMMENTS] + [f"{_STUDY}*"]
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
