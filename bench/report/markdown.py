"""Tables as GitHub's Markdown, which also reads well in a terminal."""

import re

from tabulate import tabulate

from bench.report.table import LETTERS, Entry, Legend, Source, Table

_RAISED = str.maketrans(LETTERS, "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏᵐⁿᵖʳˢᵗᵘᵛʷˣʸᶻ")
# An underscore inside a word and an ampersand that starts no entity are text already.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"[\s\x00-\x1f\x7f]+", " ", text))


def _cell(entry: Entry, legend: Legend) -> str:
    parts = []
    for value, marks in legend.marked(entry):
        text = escape(value.text)
        if value.source is Source.PRINTED:
            text = f"*{text}*"
        text = {1: f"**{text}**", 2: f"<ins>{text}</ins>"}.get(value.rank, text)
        parts.append(f"{text} {escape(value.margin)}".rstrip() + "˒".join(marks).translate(_RAISED))
    return " / ".join(parts)


def render(table: Table) -> str:
    legend = Legend(table)
    grid = tabulate(
        [[_cell(entry, legend) for entry in row] for row in table.rows],
        [f"{_cell(column.group, legend)} {_cell(column.title, legend)}".strip() for column in table.columns],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["left" if column.left else "right" for column in table.columns] if table.rows else None,
    )
    footnotes = legend.footnotes([table.headings, *table.rows])
    listed = "\n".join(f"- {mark.translate(_RAISED)} {escape(note)}" for mark, note in footnotes)
    blocks = [escape(table.caption), grid, escape(" ".join(legend.general)), listed]
    return "\n\n".join(filter(None, blocks)) + "\n"
