"""Options that several subcommands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench import distributed
from bench.errors import InputError


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


class Precision(StrEnum):
    float32 = "float32"
    bfloat16 = "bfloat16"
    float16 = "float16"


METHOD_HELP = (
    "A name from `sisr list`, a training run's folder, module:factory, file.py:factory, or a model file."
)

Methods = Annotated[list[str], Argument(metavar="METHOD...", help=METHOD_HELP)]
Data = Annotated[list[str] | None, Option(help="A named set or a folder; repeatable. [default: Set5]")]
Scales = Annotated[list[int] | None, Option("--scale", min=1, help="Repeatable. [default: 4]")]
Metrics = Annotated[
    list[str] | None,
    Option(
        "--metric", help="psnr, ssim, ifc, ms_ssim, vif, fsim, gmsd, haarpsi; repeatable. [default: first 3]"
    ),
]
FormatOption = Annotated[
    Format, Option("--format", case_sensitive=False, help="csv and json give every row.")
]
Out = Annotated[Path | None, Option(help="A results folder to add to. An interrupted run resumes there.")]
Weights = Annotated[Path | None, Option(help="A checkpoint for a module:factory.")]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. [default: the best available]")]


def show(text: str) -> None:
    """Results go to standard output, once however many ranks there are."""
    if distributed.rank() == 0:
        print(text.rstrip("\n"))


def key_values(items: list[str] | None, option: str) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise InputError(f"{option} {item}: expected KEY=VALUE")
    return {key.strip(): value.strip() for key, _, value in (item.partition("=") for item in items or ())}
