"""Reads the released weights, which are a little-endian MXNet array list."""

import math
import struct
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.errors import InputError

LIST_MAGIC, ARRAY_MAGIC, FLOAT32 = 0x112, 0xF993FAC9, 0
LAYERS = ("head", "first.0", "second", "tail")


def read(path: Path) -> dict[str, Tensor]:
    try:
        arrays = _arrays(BytesIO(path.read_bytes()))
        return {f"{layer}.weight": arrays[f"arg:learned_{index}"] for index, layer in enumerate(LAYERS)}
    except (struct.error, ValueError, KeyError) as error:
        raise InputError(f"{path}: not DRRN's weights as an MXNet array list ({error})") from error


def _arrays(stream: BytesIO) -> dict[str, Tensor]:
    def take(layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))

    magic, _reserved, count = take("3Q")
    if magic != LIST_MAGIC:
        raise ValueError("wrong header")
    arrays = []
    for _ in range(count):
        magic, _storage, rank = take("IiI")
        *shape, _device_type, _device, dtype = take(f"{rank}q3i")
        if (magic, dtype) != (ARRAY_MAGIC, FLOAT32):
            raise ValueError("an array is not float32")
        arrays.append(torch.tensor(np.frombuffer(stream.read(4 * math.prod(shape)), "<f4").reshape(shape)))
    names = [stream.read(*take("Q")).decode() for _ in range(*take("Q"))]
    return dict(zip(names, arrays, strict=True))
