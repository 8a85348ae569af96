"""Subcommands that measure."""

from typing import Annotated

from typer import Option, Typer

from bench.cli.options import (
    Data,
    Device,
    Format,
    FormatOption,
    Methods,
    Metrics,
    Out,
    Precision,
    Scales,
    Weights,
    show,
)

app = Typer()


@app.command("eval")
def evaluate(
    methods: Methods,
    data: Data = None,
    scales: Scales = None,
    protocol: Annotated[str, Option(help="classic, basicsr, huang2015, lapsrn or rgb.")] = "classic",
    metrics: Metrics = None,
    format_: FormatOption = Format.markdown,
    out: Out = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Score methods on data sets."""
    from bench.evaluation import measure
    from bench.report.terminal import format_scores

    measured = measure(methods, data or ["Set5"], scales or [], protocol, metrics or [], weights, device, out)
    show(format_scores([measured], format_.value))


@app.command()
def time(
    methods: Methods,
    data: Data = None,
    scales: Scales = None,
    precision: Precision = Precision.float32,
    format_: FormatOption = Format.markdown,
    out: Out = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Time methods side by side, with their memory, parameters and MACs."""
    from bench import rows
    from bench.data.datasets import open_datasets
    from bench.inference.run import load_runners
    from bench.inference.timing import time_models
    from bench.loading import find_methods
    from bench.report.terminal import format_timings

    runners = load_runners(find_methods(methods, weights), scales or [], device, precision.value)
    datasets = open_datasets(data or ["Set5"])
    models = [runner.model.info for runner in runners]
    timed = rows.measure_into(
        out, None, models, datasets, lambda journal: time_models(runners, datasets, journal)
    )
    show(format_timings(timed, format_.value))
