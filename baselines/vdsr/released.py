"""Reads the authors' MatConvNet weights."""

from pathlib import Path

import torch
from torch import Tensor


def read(path: Path) -> dict[str, Tensor]:
    from scipy.io import loadmat

    model = loadmat(path)["model"][0, 0]
    state = {}
    for index, (kernel, bias) in enumerate(zip(model["weight"].flat, model["bias"].flat, strict=True)):
        # Kernels are (height, width, in, out), and MATLAB drops a last axis of length 1.
        state[f"layers.{index}.weight"] = kernel.reshape(3, 3, -1, bias.size).transpose(3, 2, 0, 1)
        state[f"layers.{index}.bias"] = bias.ravel()
    return {name: torch.tensor(array, dtype=torch.float32).contiguous() for name, array in state.items()}
