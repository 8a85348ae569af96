"""The table model. All its text is plain: only a renderer adds markup, so any name is safe in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import count, product

LETTERS = "abcdefghijkmnprstuvwxyz"
"""Footnote marks. Raised, l and o pass for digits, and Unicode has no raised q."""
DAGGER = "†"


class Source(Enum):
    PRINTED = auto()
    RECORDED = auto()
    MEASURED = auto()


@dataclass(frozen=True)
class Value:
    """A number or a label."""

    text: str
    source: Source | None = None
    notes: tuple[str, ...] = ()
    """Footnotes. Equal texts share one mark."""
    margin: str = ""
    """Set after the text and never emphasised, such as `±0.12`."""
    number: float | None = None
    """What it is ranked by, rounded as shown."""
    rank: int = 0
    """1 is set in bold, and 2 is underlined."""


Entry = str | Value | Sequence[Value]
"""What a cell holds. Several values are joined by slashes."""
Row = Sequence[Entry]


@dataclass(frozen=True)
class Column:
    title: str | Value
    group: str | Value = ""
    """A heading that neighbouring columns share."""
    left: bool = False
    once: bool = False
    """Where rules show the sections, a label that repeats the one above it is left out."""
    wrap: float = 0
    """For prose: the share of a page's width in which its lines break."""


@dataclass(frozen=True)
class Table:
    label: str
    caption: str
    columns: Sequence[Column]
    sections: Sequence[Sequence[Row]]
    """Runs of rows, with a rule between them."""
    notes: Sequence[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section]

    @property
    def headings(self) -> Row:
        return [heading for column in self.columns for heading in (column.group, column.title)]


def values_of(entry: Entry) -> Sequence[Value]:
    if isinstance(entry, str):
        return [Value(entry)]
    return [entry] if isinstance(entry, Value) else entry


def absent(reason: str) -> Value:
    return Value("–", notes=(reason,))


def signed(number: float, digits: int) -> str:
    text = f"{number:+.{digits}f}"
    return text.replace("-", "−") if float(text) else text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ranked(values: Sequence[Value], higher_is_better: bool, places: int = 1) -> list[Value]:
    """Mark the best `places` numbers. Ties share a mark, and a number without a rival gets none."""
    numbers = [value.number for value in values if value.number is not None]
    best = sorted(set(numbers), reverse=higher_is_better)[:places] if len(numbers) > 1 else []
    return [replace(v, rank=best.index(v.number) + 1) if v.number in best else v for v in values]


def _values_in(rows: Iterable[Row]) -> Iterator[Value]:
    return (value for row in rows for entry in row for value in values_of(entry))


class Legend:
    """A table's footnote marks, and the sentences that say where its numbers came from."""

    def __init__(self, table: Table) -> None:
        values = list(_values_in([table.headings, *table.rows]))
        names = ("".join(name) for length in count(1) for name in product(LETTERS, repeat=length))
        texts = dict.fromkeys(note for value in values for note in value.notes)
        self._marks = dict(zip(texts, names, strict=False))
        sources = {value.source for value in values}
        self._mixed = {Source.RECORDED, Source.MEASURED} <= sources
        self.general = [*table.notes, *self._explain(sources)]

    def _explain(self, sources: set[Source | None]) -> Iterator[str]:
        numbers = "Numbers"
        if Source.PRINTED in sources:
            numbers = "Upright numbers"
            yield "Italic numbers are as printed in a paper."
        if self._mixed:
            yield f"{numbers} marked {DAGGER} were measured in this run; the others were recorded earlier."
        elif Source.MEASURED in sources:
            yield f"{numbers} were measured in this run."
        elif Source.RECORDED in sources:
            yield f"{numbers} were measured earlier and recorded."

    def marked(self, entry: Entry) -> list[tuple[Value, list[str]]]:
        """Each value of a cell with its marks. What all of them share is set once, at the end."""
        values = values_of(entry)
        if not values[0].source and len(set(values)) == 1:
            values = values[:1]
        marks = [
            [self._marks[note] for note in value.notes]
            + [DAGGER] * (self._mixed and value.source is Source.MEASURED)
            for value in values
        ]
        shared = set(marks[0]).intersection(*marks)
        own = [[mark for mark in some if mark not in shared] for some in marks[:-1]]
        return list(zip(values, [*own, marks[-1]], strict=True))

    def footnotes(self, rows: Iterable[Row]) -> list[tuple[str, str]]:
        """The mark and text of each footnote that `rows` use."""
        used = {note for value in _values_in(rows) for note in value.notes}
        return [(mark, note) for note, mark in self._marks.items() if note in used]
