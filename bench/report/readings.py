"""Each reading that we chose where a paper is silent."""

import tomllib
from pathlib import Path

from bench.report.table import Column, Table


def readings_table() -> Table:
    papers = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return Table(
        "readings",
        "What the papers leave open, and what we chose.",
        [
            Column("Paper", left=True, once=True),
            Column("Topic", left=True),
            Column("The paper", left=True, wrap=0.24),
            Column("Our reading", left=True, wrap=0.42),
        ],
        [[[paper, topic, *texts] for topic, texts in topics.items()] for paper, topics in papers.items()],
        ["Another reading could give other scores and times."],
    )
