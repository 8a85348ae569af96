"""The subcommand that runs ablation studies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bench.cli.options import Device, Format, FormatOption, show
from bench.console import say
from bench.errors import about

app = Typer()


@app.command()
def study(
    name: Annotated[
        str, Argument(metavar="NAME_OR_FILE.toml", help="A study from `sisr list`, or your own.")
    ],
    out: Annotated[
        Path | None, Option(help="The same command resumes there. [default: runs/studies/NAME]")
    ] = None,
    full: Annotated[bool, Option("--full", help="At the size in the file's [full] table.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the file, and print the plan.")] = False,
    format: FormatOption = Format.markdown,
    device: Device = None,
) -> None:
    """Train and score a method's variants over paired seeds, and judge the claims about them."""
    from bench.studies.definition import find_study, read_study

    path = find_study(name)
    definition = read_study(path, full)  # Before torch is imported, so that a typing error shows at once.

    from bench.inference.device import find_device
    from bench.inference.timing import state_cost
    from bench.report.studies import format_plan, format_study
    from bench.studies.plan import plan
    from bench.studies.run import DEFAULT_OUT, run_study

    with about(path):
        planned = plan(definition)
    (show if dry_run else say)(format_plan(definition, planned, format if dry_run else Format.markdown))
    flops = sum(one.flops * len(definition.seeds(variant)) for variant, one in planned.items())
    state_cost(flops, "Training, without validation and scoring", find_device(device))
    if not dry_run:
        out = out or DEFAULT_OUT / definition.name
        show(format_study(run_study(definition, planned, out, device), format))
        say(f"The rows and curves are in {out}; draw them with: sisr report {out} --out DIR")
