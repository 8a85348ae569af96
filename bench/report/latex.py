"""Tables as LaTeX floats. They need booktabs and graphicx, are pure ASCII, and suit any font encoding."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from bench.report.table import DAGGER, Column, Entry, Legend, Row, Source, Table, values_of

_PAGE_LINES = 54
_NOTE_LINE_CHARACTERS = 130
_CELL_LINE_CHARACTERS = 110

_SYMBOLS = {
    **{character: rf"\{character}" for character in "&%#_{}"},
    # After a line break these would be read as its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "$": r"$\$$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
    "–": r"\textendash{}",
    DAGGER: r"$\dagger$",
    **{
        letter: rf"\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁ", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True)
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def code_point(character: str) -> str:
    """Stands in for a character that the font lacks, and keeps two such names apart."""
    return f"[U+{ord(character):04X}]"


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"{{{code_point(character)}}}"


def escape(text: str) -> str:
    text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(map(_character, text)))  # No ligatures.


def _cell(entry: Entry, legend: Legend, hang: bool = False) -> str:
    """With `hang`, a lone last mark takes no width, so that the digits of a column stay aligned."""
    parts = []
    marked = legend.marked(entry)
    for place, (value, marks) in enumerate(marked, 1):
        text = escape(value.text)
        if value.source is Source.PRINTED:
            text = rf"\textit{{{text}}}"
        text = {1: rf"\textbf{{{text}}}", 2: rf"\underline{{{text}}}"}.get(value.rank, text)
        if value.margin:
            text += rf"\,{{\tiny {escape(value.margin)}}}"
        if marks:
            raised = rf"\textsuperscript{{{escape(','.join(marks))}}}"
            text += rf"\rlap{{{raised}}}" if hang and place == len(marked) and len(marks) == 1 else raised
        parts.append(text)
    return "/".join(parts)


def _wrapped(text: str, column: Column) -> str:
    return rf"\parbox[t]{{{column.wrap}\linewidth}}{{\raggedright {text}\strut}}" if column.wrap else text


def _lines(entry: Entry, column: Column) -> int:
    length = sum(len(value.text) for value in values_of(entry))
    return 1 + int(length / (column.wrap * _CELL_LINE_CHARACTERS)) if column.wrap else 1


def _header(table: Table, legend: Legend) -> Iterator[str]:
    if any(column.group for column in table.columns):
        spans, rules, last = [], [], 0
        for group, columns in groupby(table.columns, lambda column: column.group):
            first, last = last + 1, last + len(list(columns))
            spans.append(rf"\multicolumn{{{last - first + 1}}}{{c}}{{{_cell(group, legend)}}}")
            if group:
                rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
        yield " & ".join(spans) + r" \\"
        yield " ".join(rules)
    yield " & ".join(_cell(column.title, legend) for column in table.columns) + r" \\"


def _pages(table: Table, legend: Legend) -> Iterator[list[Sequence[Row]]]:
    """Split where rows and their notes would outgrow a page, between sections if possible."""

    def fits(sections: Sequence[Sequence[Row]]) -> bool:
        rows = [row for section in sections for row in section]
        notes = [" ".join(legend.general), *(note for _, note in legend.footnotes([table.headings, *rows]))]
        lines = sum(max(map(_lines, row, table.columns)) for row in rows)
        return lines + sum(1 + len(note) // _NOTE_LINE_CHARACTERS for note in notes) <= _PAGE_LINES

    page: list[Sequence[Row]] = []
    for section in table.sections:
        if page and not fits([*page, section]):
            yield page
            page = []
        run: list[Row] = []
        for row in section:
            if run and not fits([*page, [*run, row]]):
                yield [*page, run]
                page, run = [], []
            run.append(row)
        page.append(run)
    yield page


def _float(table: Table, legend: Legend, sections: Sequence[Sequence[Row]], first: bool) -> Iterator[str]:
    yield r"\begin{table}[!htbp]"
    yield r"\centering"
    if first:
        yield rf"\caption{{{escape(table.caption)}}}\label{{tab:{table.label}}}"
    else:
        yield r"\tablename~\thetable, continued.\par"
    yield r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{''.join('l' if column.left else 'c' for column in table.columns)}}}"
    yield r"\toprule"
    yield from _header(table, legend)
    for section in sections:
        yield r"\midrule"
        for place, row in enumerate(section):
            cells = [
                ""
                if column.once and place and entry == above
                else _wrapped(_cell(entry, legend, hang=not column.left), column)
                for entry, above, column in zip(row, section[place - 1], table.columns, strict=True)
            ]
            yield " & ".join(cells) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield r"\par\smallskip\begin{minipage}{\linewidth}\scriptsize\raggedright"
    yield escape(" ".join(legend.general)) + r"\par"
    for mark, note in legend.footnotes([table.headings, *(row for section in sections for row in section)]):
        yield rf"\textsuperscript{{{mark}}}\,{escape(note)}\par"
    yield r"\end{minipage}"
    yield r"\end{table}"


def render(table: Table) -> str:
    legend = Legend(table)
    pages = enumerate(_pages(table, legend))
    return "".join(f"{line}\n" for place, page in pages for line in _float(table, legend, page, place == 0))
