import html
import random

import pytest
from markdown_it import MarkdownIt

from bench.report import latex, markdown
from bench.report.table import Column, Source, Table, Value, absent, ranked, signed
from bench.report.values import significant


def test_any_name_stays_text_in_markdown():
    parser, rng = MarkdownIt("commonmark").enable(["table", "strikethrough"]), random.Random(0)
    pieces = [*"\\`*_[]<>|~$&#;!()=+-ab1é写", "&amp;", "<b>", "__", "**"]
    names = ["".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(400)]
    table = Table("t", "Names.", [Column("Name"), Column("End")], [[[name, "end"] for name in names]])
    page = parser.render(markdown.render(table)).replace(' style="text-align:right"', "")
    for name in names:
        assert f"<td>{html.escape(name, quote=False)}</td>\n<td>end</td>" in page


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("my_net & 50%", r"my\_net \& 50\%"),
        ("a|b--c", r"a\textbar{}b-{}-c"),
        ("[1]*", "{[}1{]}{*}"),
        ("cafe\u0301 写", r"caf\'{e} {[U+5199]}"),
    ],
)
def test_latex_escapes(name, expected):
    assert latex.escape(name) == expected


def test_ties_share_a_mark_and_lower_can_be_better():
    values = [*(Value(str(n), number=n) for n in (3, 1, 3, 2)), absent("why")]
    assert [value.rank for value in ranked(values, True, 2)] == [1, 0, 1, 2, 0]
    assert [value.rank for value in ranked(values, False)] == [0, 1, 0, 0, 0]
    assert [value.rank for value in ranked(values[3:], True)] == [0, 0]


def test_each_kind_of_cell_looks_different(row):
    cells = [
        Value("1", Source.PRINTED),
        Value("2", Source.RECORDED),
        Value("3", Source.MEASURED),
        absent("No."),
    ]
    table = Table("t", "Kinds.", [Column(title) for title in "ABCD"], [[cells]])
    text = markdown.render(table)
    assert row(text, "*1*") == ["*1*", "2", "3†", "–ᵃ"]
    assert "marked † were measured in this run" in text
    assert "- ᵃ No." in text
    assert r"\textit{1} & 2 & 3\rlap{\textsuperscript{$\dagger$}} & \textendash{}" in latex.render(table)


def test_a_long_table_continues_in_further_floats_with_each_row_and_note_once():
    body = [[Value(f"row{n}x", notes=(f"note{n}x",))] for n in range(70)]
    text = latex.render(Table("t", "Long.", [Column("A", left=True)], [body]))
    assert (text.count(r"\begin{table}"), text.count(r"\caption")) == (3, 1)
    assert all(text.count(f"row{n}x") == text.count(f"note{n}x") == 1 for n in range(70))


def test_numbers():
    assert [signed(n, 2) for n in (0.126, -0.126, -0.001)] == ["+0.13", "−0.13", "0.00"]
    assert [significant(n) for n in (0, 0.00051234, 0.9996, 12.34, 1234)] == [
        "0",
        "0.000512",
        "1.00",
        "12.3",
        "1,230",
    ]
