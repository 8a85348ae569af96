"""Subcommands that list, fetch, train and apply models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from bench.cli.options import Device, key_values, show

app = Typer()


@app.command("list")
def list_() -> None:
    """List the methods, data sets and studies."""
    from bench.catalog import CATALOG
    from bench.data.datasets import NAMED_SETS
    from bench.studies import shipped

    methods = "\n".join(f"  {name:16} {entry.summary}" for name, entry in CATALOG.items())
    show(f"Methods\n{methods}\n\nData sets\n  {', '.join(NAMED_SETS)}")
    show(f"\nStudies\n  {', '.join(shipped())}")


@app.command()
def data(
    names: Annotated[list[str] | None, Argument(metavar="[SET]...", help="Named sets, or `weights`.")] = None,
) -> None:
    """Download and verify data sets and released weights; all of them by default."""
    from bench.data.datasets import NAMED_SETS, download

    for name in names or (*NAMED_SETS, "weights"):
        files = download(name)
        show(f"{name}: {len(files)} files in {files[0].parent}")


@app.command()
def train(
    method: Annotated[str, Argument(help="A name from `sisr list`, module:factory or file.py:factory.")],
    scale: Annotated[int, Option(min=1)],
    out: Annotated[Path, Option(help="The run's folder. The same command resumes there.")],
    data: Annotated[
        list[str] | None, Option(help="Sets or folders. [default: T91, BSD200, General100]")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="In all; shared among the stages.")] = None,
    recipe: Annotated[str, Option(help="fast or paper.")] = "fast",
    seed: Annotated[int, Option(min=0)] = 0,
    stages: Annotated[list[str] | None, Option("--stage", help="Run only these stages; repeatable.")] = None,
    switches: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A switch.")] = None,
    init: Annotated[str | None, Option(help="Start from a run, a weights file or a shipped method.")] = None,
    unpaired: Annotated[list[str] | None, Option(help="LR pictures with no HR, for adaptation.")] = None,
    batch: Annotated[int | None, Option(min=1, help="Patches a step, over all ranks.")] = None,
    patch: Annotated[int | None, Option(min=4, help="A patch's side in LR pixels.")] = None,
    rate: Annotated[float | None, Option(min=0, help="The generator's peak learning rate.")] = None,
    optimizer: Annotated[Literal["adam", "sgd", "muon"] | None, Option(help="The generator's.")] = None,
    augment: Annotated[bool, Option(help="Rescale, turn and flip the patches.")] = True,
    blur: Annotated[float | None, Option(min=0, max=5, help="Blur before shrinking: σ in HR pixels.")] = None,
    noise: Annotated[float | None, Option(min=0, max=255, help="Add noise to the LR: σ on 0..255.")] = None,
    precision: Annotated[Literal["float32", "bfloat16"] | None, Option(help="[default: the faster]")] = None,
    validation: Annotated[str, Option(help="The set to watch; never a test set.")] = "Val20",
    validate_every: Annotated[int | None, Option(min=1, metavar="STEPS")] = None,
    save_every: Annotated[float, Option(min=0, metavar="SECONDS")] = 60,
    device: Device = None,
) -> None:
    """Train a method, or your own network."""
    from bench.data.datasets import TRAINING_SETS
    from bench.training.plan import Job
    from bench.training.run import train

    job = Job(
        method,
        scale,
        out,
        data=data or TRAINING_SETS,
        unpaired=unpaired or (),
        recipe=recipe,
        stages=stages or (),
        steps=steps,
        batch=batch,
        patch=patch,
        rate=rate,
        optimizer=optimizer,
        augment=augment,
        blur=blur,
        noise=noise,
        switches=key_values(switches, "--set"),
        init=init,
        seed=seed,
        precision=precision,
        device=device,
        validation=validation,
        validate_every=validate_every,
        save_every_s=save_every,
    )
    train(job)


@app.command()
def export(
    weights: Annotated[Path, Argument(help="A training run's folder, or one of its weights files.")],
    target: Annotated[Path, Argument(help="The .safetensors file to write.")],
) -> None:
    """Copy trained weights as float16, with their provenance."""
    from bench.export import export

    export(weights, target)
