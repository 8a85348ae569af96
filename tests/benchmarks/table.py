"""Put pytest-benchmark's timings into a Markdown page: `python table.py TIMINGS.json PAGE.md`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import torch
from tabulate import tabulate

from bench.inference.device import device_name

START, END = "<!-- nox -s benchmarks -->", "<!-- end -->"
OURS = "sisr-bench"


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def table(report):
    jobs = defaultdict(dict)
    for item in report["benchmarks"]:
        notes = item["extra_info"]
        seconds = notes.get("own_clock", {}).get("seconds", item["stats"]["median"])
        jobs[item["group"]][notes["contender"]] = seconds
    rows = []
    for job, times in jobs.items():
        peers = {name: seconds for name, seconds in times.items() if not name.startswith(OURS)}
        for name, ours in times.items():
            if name not in peers:
                beside = [f"{peer} {duration(time)} (**{time / ours:.2f}×**)" for peer, time in peers.items()]
                rows.append([job + name.removeprefix(OURS), duration(ours), ", ".join(beside)])
    cores = report["machine_info"]["cpu"]["count"]
    body = tabulate(rows, ["Job", "Ours", "Peers (their time over ours)"], "github")
    return f"Measured on {cores} cores: {device_name(torch.device('cpu'))}.\n\n{body}"


if __name__ == "__main__":
    timings, page = map(Path, sys.argv[1:])
    before, _, rest = page.read_text().partition(START)
    page.write_text(
        f"{before}{START}\n{table(json.loads(timings.read_text()))}\n{END}{rest.partition(END)[2]}"
    )
