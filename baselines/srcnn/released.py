"""Reads the authors' MATLAB file."""

from pathlib import Path

import torch
from torch import Tensor


def read(path: Path) -> dict[str, Tensor]:
    from scipy.io import loadmat

    arrays = loadmat(path)
    kernels = [  # each as (out, in, taps)
        arrays["weights_conv1"].T[:, None],
        arrays["weights_conv2"].transpose(2, 0, 1),
        arrays["weights_conv3"][None],
    ]
    state = {}
    for index, (taps, size) in enumerate(zip(kernels, (9, 5, 5), strict=True)):
        # MATLAB lists a kernel's taps column by column.
        state[f"layers.{index}.weight"] = taps.reshape(*taps.shape[:2], size, size).swapaxes(2, 3)
        state[f"layers.{index}.bias"] = arrays[f"biases_conv{index + 1}"].ravel()
    return {name: torch.tensor(array, dtype=torch.float32).contiguous() for name, array in state.items()}
