"""Subcommands that read and write picture files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bench.cli.options import (
    METHOD_HELP,
    Data,
    Device,
    Format,
    FormatOption,
    Metrics,
    Out,
    Precision,
    Weights,
    show,
)
from bench.console import say

app = Typer()

Scale = Annotated[int | None, Option(min=1, help="[default: 4, or a checkpoint's own]")]


@app.command()
def score(
    sr: Annotated[Path, Argument(metavar="SR", help="Another tool's output: a file or a folder.")],
    hr: Annotated[str, Argument(metavar="HR", help="The ground truth: a file, a folder or a named set.")],
    scale: Annotated[int, Option(min=1)],
    protocol: Annotated[str, Option(help="classic, basicsr, huang2015, lapsrn, rgb, or all.")] = "classic",
    metrics: Metrics = None,
    format_: FormatOption = Format.markdown,
    out: Out = None,
    name: Annotated[str | None, Option(help="The method's name in tables. [default: SR's name]")] = None,
) -> None:
    """Score another tool's outputs, paired with the HR pictures by name."""
    from bench.report.terminal import format_scores
    from bench.scoring import find_protocols, score, twins

    protocols = find_protocols(protocol)
    measured = score(sr, hr, scale, protocols, metrics or (), name, out)
    show(format_scores(measured, format_.value, twins(protocols)))


@app.command()
def upscale(
    source: Annotated[Path, Argument(metavar="INPUT", help="A picture or a folder.")],
    target: Annotated[
        Path, Argument(metavar="OUTPUT", help="A file, whose name gives the format, or a folder.")
    ],
    method: Annotated[str, Option(help=METHOD_HELP)] = "egan",
    scale: Scale = None,
    weights: Weights = None,
    precision: Precision = Precision.float32,
    suffix: Annotated[
        str | None, Option(help="For a folder: png, tif, webp, bmp or jpg. [default: png]")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")] = False,
    resume: Annotated[bool, Option("--resume", help="Keep outputs that exist, and make the rest.")] = False,
    device: Device = None,
) -> None:
    """Enlarge pictures, keeping their alpha, bit depth and colour profile."""
    from bench.upscale import upscale

    written = upscale(
        source,
        target,
        method,
        scale,
        weights=weights,
        precision=precision.value,
        device=device,
        suffix=suffix,
        overwrite=overwrite,
        resume=resume,
    )
    say(f"Wrote {written[0]}." if len(written) == 1 else f"Wrote {len(written)} pictures to {target}.")


@app.command()
def crops(
    methods: Annotated[
        list[str], Argument(metavar="METHOD_OR_SR_FOLDER...", help=f"{METHOD_HELP} Or a folder of outputs.")
    ],
    out: Annotated[Path, Option(help="Where the figures go.")],
    data: Data = None,
    scale: Scale = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Draw the same detail as each method enlarges it."""
    from bench.crops import find_makers, write_crops
    from bench.data.datasets import open_datasets

    datasets = open_datasets(data or ["Set5"])
    for path in write_crops(find_makers(methods, datasets, scale, weights, device), datasets, out):
        show(str(path))
