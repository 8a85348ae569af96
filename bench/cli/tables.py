"""Subcommands that make tables and verdicts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from bench.cli.options import Device, key_values, show
from bench.console import say
from bench.errors import InputError

app = Typer()


@app.command()
def reproduce(
    full: Annotated[bool, Option("--full", help="Measure and time every cell, not Set5 alone.")] = False,
    retrain: Annotated[bool, Option("--retrain", help="Train the shipped models again first.")] = False,
    out: Path = Path("runs/reproduce"),
    methods: Annotated[list[str] | None, Option("--method", help="Only these; repeatable.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="For CI: no timings; fail on any unchecked cell.")
    ] = False,
    update_record: Annotated[bool, Option("--update-record", help="Store the new rows in results/.")] = False,
    device: Device = None,
) -> None:
    """Measure afresh, check against the record, and write every table."""
    from bench.reproduce import reproduce

    verdict = reproduce(
        out,
        full=full,
        retrain=retrain,
        methods=methods or (),
        device=device,
        strict=strict,
        update_record=update_record,
    )
    show(verdict.summary)
    raise Exit(0 if verdict.passed or update_record else 1)


@app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="RESULTS...", help="Results folders.")],
    out: Annotated[Path, Option(help="Where the Markdown, LaTeX and figures go.")],
    alone: Annotated[bool, Option("--alone", help="Leave out the project's own results.")] = False,
    crops: Annotated[bool, Option(help="Draw the crops that the folders keep, beside our methods'.")] = True,
) -> None:
    """Write tables and figures, with your results beside ours and the literature's."""
    from bench.crops import for_report
    from bench.report.document import write_report
    from bench.report.record import beside_record
    from bench.report.rows import miscounts
    from bench.results import load
    from bench.studies.folder import is_study, load_study

    studies = [load_study(folder) for folder in folders if is_study(folder)]
    folders = [folder for folder in folders if not is_study(folder)]
    given = [load(folder) for folder in folders]
    for folder, results in zip(folders, given, strict=True):
        for fault in miscounts(results):
            raise InputError(f"{folder}: {fault}")
    shown = given if alone or not given else beside_record(given)
    written = write_report(shown, out, crops=for_report(folders, shown) if crops else (), studies=studies)
    say(f"Wrote {len(written)} files; start at {out / 'README.md'}.")


@app.command()
def check(
    results: Annotated[Path, Argument(help="A results folder.")],
    against: Annotated[str, Option(help="A results folder, or a method whose recorded rows to meet.")],
    tolerances: Annotated[
        list[str] | None, Option("--tolerance", metavar="METRIC=LOSS", help="Such as psnr=0.05; repeatable.")
    ] = None,
) -> None:
    """Exit with 1 if the results are worse than the baseline. Prints Markdown for a pull request."""
    from bench.check import check, find_baseline
    from bench.results import load

    try:
        limits = {name.lower(): float(loss) for name, loss in key_values(tolerances, "--tolerance").items()}
    except ValueError:
        raise InputError(f"--tolerance {' '.join(tolerances or ())}: expected METRIC=NUMBER") from None
    measured = load(results)
    verdict = check(measured, find_baseline(against, measured), limits)
    show(verdict.summary)
    raise Exit(0 if verdict.passed else 1)
