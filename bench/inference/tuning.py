"""Making a frozen network faster, only where a trial shows that it still computes the same."""

import torch
from torch import Tensor, nn

from bench.inference.device import computing_in
from bench.inference.winograd import accelerate, used_from
from bench.layers import copy_of


def tuned(network: nn.Module, probe: Tensor, winograd: bool) -> tuple[nn.Module, torch.memory_format]:
    """The fastest form of `network` that gives its output on `probe`, and the layout to feed it.

    A user's network may call `view` on its feature maps, or rewrite its kernels as it runs.
    """
    expected = _trial(copy_of(network), probe.contiguous())
    if expected is None:
        return network, torch.contiguous_format
    for transformed in (True, False) if winograd else (False,):
        fast = copy_of(network)
        for module in fast.modules():
            if isinstance(module, nn.Conv2d):
                module.to(memory_format=torch.channels_last)
        if transformed:
            accelerate(fast)
        with used_from(0, fast):
            output = _trial(fast, probe.clone(memory_format=torch.channels_last))
        if output is not None and (output - expected).abs().max() <= 1e-4 * expected.abs().max():
            return fast, torch.channels_last
    return network, torch.contiguous_format


def _trial(network: nn.Module, x: Tensor) -> Tensor | None:
    try:
        with torch.inference_mode(), computing_in("float32", x.device):
            return network(x.clone()).float()
    except Exception:  # If the fault is the network's own, the real run reports it.
        return None
