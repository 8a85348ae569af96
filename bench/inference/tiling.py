"""Cutting an image into overlapping tiles, and putting the outputs together."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Span:
    """A tile's extent along one axis, in LR pixels."""

    read: slice
    write: slice
    fade: int
    """How much of the start of `write` the previous tile has written too."""


Tile = tuple[Span, Span]


def _spans(length: int, count: int, halo: int, align: int, fade: int) -> list[Span]:
    step = math.ceil(length / count)
    spans = []
    for start in range(0, length, step):
        first, stop = max(0, start - fade), min(length, start + step)
        read = slice(max(0, first - halo) // align * align, min(length, stop + halo))
        spans.append(Span(read, slice(first, stop), start - first))
    return spans


def grid(
    height: int, width: int, rows: int, columns: int, halo: int = 0, align: int = 1, fade: int = 0
) -> list[Tile]:
    return list(product(_spans(height, rows, halo, align, fade), _spans(width, columns, halo, align, fade)))


def plan(height: int, width: int, pixels: int, halo: int, align: int = 1, fade: int = 0) -> list[Tile]:
    """The grid that computes least, among those whose tiles read at most about `pixels` each."""
    if height * width <= pixels:
        return grid(height, width, 1, 1)
    margin = 2 * halo + align - 1 + fade
    pixels = max(pixels, (2 * margin + 8) ** 2)  # Smaller tiles would be nearly all margin.

    def cost(rows: int) -> tuple[float, int, int]:
        room = pixels // min(height, math.ceil(height / rows) + margin)
        if room <= margin and room < width:
            return math.inf, rows, 1
        columns = 1 if room >= width else math.ceil(width / (room - margin))
        return (height + (rows - 1) * margin) * (width + (columns - 1) * margin), rows, columns

    _, rows, columns = min(cost(rows) for rows in range(1, height + 1))
    return grid(height, width, rows, columns, halo, align, fade)


def paste(canvas: np.ndarray, output: np.ndarray, tile: Tile, scale: int) -> None:
    """Write a tile's output without its halo. In raster order, it fades in over the tiles before it."""
    target = canvas[tuple(slice(span.write.start * scale, span.write.stop * scale) for span in tile)]
    top, left = ((span.write.start - span.read.start) * scale for span in tile)
    output = output[top : top + target.shape[0], left : left + target.shape[1]]
    if any(span.fade for span in tile):
        down, across = (
            np.minimum(1, np.arange(1, side + 1, dtype=np.float32) / (span.fade * scale + 1))
            for span, side in zip(tile, target.shape, strict=False)
        )
        weight = np.outer(down, across).reshape(target.shape[:2] + (1,) * (target.ndim - 2))
        output = weight * output + (1 - weight) * target
        output = output.round() if np.issubdtype(canvas.dtype, np.integer) else output
    target[...] = output
