"""The `sisr` command. Each subcommand parses, calls and prints, and imports what it needs when it runs."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import cast

import typer

from bench.cli import measure, models, pictures, studies, tables
from bench.errors import InputError

app = typer.Typer(
    help="A reproducibility benchmark for single-image super-resolution.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (tables, measure, pictures, models, studies):
    app.add_typer(group.app)


def run(arguments: list[str]) -> int:
    """The exit status: 0 done, 1 a check failed, 2 bad input or usage, 130 interrupted."""
    try:
        status = app(arguments or ["--help"], "sisr", standalone_mode=False) or 0
    except typer.TyperException as error:
        cause = error.format_message()
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    else:
        if status == 130:
            print("sisr: interrupted; what was finished is kept, and can be resumed", file=sys.stderr)
        return status
    print(f"sisr: {' '.join(cause.splitlines())}", file=sys.stderr)
    return 2


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # It would list everything left uncollected as a leak.
        gc.freeze()


def main() -> None:
    # Searching torch's modules for garbage, as they load and at the exit, takes a quarter of a short run.
    gc.set_threshold(10_000)
    atexit.register(_skip_last_collection)
    # Tables hold × and ±, which a pipe's default encoding may lack.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
