"""What a method is: a plain network, and data that says how to feed, load and train it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.recipe import Stage

Color = Literal["rgb", "y"]


@dataclass(frozen=True)
class Released:
    """Somebody else's weights, which are downloaded and never redistributed."""

    file: str
    """A path in the data registry. It may hold `{scale}`."""
    read: Callable[[Path], dict[str, Tensor]]
    origin: str
    """Whose weights these are, as a table's footnote says it."""
    trained_on: str
    seen: tuple[str, ...] = ()
    """Test sets of which the training data holds a picture."""


@dataclass(frozen=True)
class Trained:
    """A safetensors file that `sisr train` wrote. Its header holds the options and the provenance."""

    folder: Path
    file: str = "x{scale}.safetensors"


@dataclass(frozen=True)
class Method:
    """A network on 0..1, shaped N×C×H×W.

    Any module of the network may define `fold() -> nn.Module`, an equal and cheaper form for inference.
    """

    title: str
    build: Callable[..., nn.Module]
    """Called as `build(scale, **options)`. Its keyword arguments are the method's switches."""
    color: Color = "rgb"
    """`y` is the one channel of studio-range luma."""
    input: Literal["lr", "bicubic"] = "lr"
    """With `bicubic` the harness enlarges the image first, and the network keeps its size."""
    scales: tuple[int, ...] = (2, 3, 4)
    halo: int | None = None
    """How many input pixels away an output pixel can see. A network whose reach depends on its options
    sets its own `halo` attribute instead, and `align` if tiles must start on multiples of a number.
    With neither, it is scored on whole images."""
    weights: Released | Trained | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    recipes: Mapping[str, Callable[..., Sequence[Stage]]] = field(default_factory=dict)
    """`fast` and `paper`, each called as `recipe(scale, **options)`. Without any, plain regression."""
    compact: Callable[[dict[str, Tensor], Mapping[str, object]], dict[str, Tensor]] | None = None
    """For a catalogue method's export: from a state and its options, a smaller one for the same function."""
