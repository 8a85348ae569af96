"""Recording a step's forward and backward passes as one CUDA graph.

A GPU finishes these networks' kernels far sooner than Python can launch them one by one.
"""

from collections.abc import Callable, Iterable
from dataclasses import fields

import torch
from torch import Tensor, nn

from bench.catalog import CATALOG
from bench.recipe import Batch

Passes = Callable[[Batch], dict[str, Tensor]]
"""Replaces the networks' gradients with those of a batch, and gives its losses."""

WARM_UPS = 2
"""Ordinary steps come first, so that whatever the passes set up on first use stays out of the recording."""

_OWN_PACKAGES = {entry.target.partition(":")[0].partition(".")[0] for entry in CATALOG.values()} | {"bench"}


def replayable(reference: object, networks: Iterable[nn.Module]) -> bool:
    """Only our own code is known to do the same at every step. A replay would freeze any choice in Python."""
    packages = {type(network).__module__.partition(".")[0] for network in networks}
    return reference in CATALOG and packages <= _OWN_PACKAGES


class Replay:
    """Gives what `passes` would. From the recording on, gradients and losses stay in the same tensors."""

    def __init__(self, passes: Passes) -> None:
        self._passes, self._calls = passes, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        self._calls += 1
        if self._calls <= WARM_UPS:
            return self._warm_up(batch)
        if self._calls == WARM_UPS + 1:
            self._batch = batch
            # Other threads are cutting the next batches meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._losses = self._passes(batch)
        for field in fields(batch):
            if isinstance(part := getattr(batch, field.name), Tensor):
                getattr(self._batch, field.name).copy_(part)
        self._graph.replay()
        return self._losses

    def _warm_up(self, batch: Batch) -> dict[str, Tensor]:
        """On the recording's stream, since autograd remembers where it met each parameter."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            losses = self._passes(batch)
        torch.cuda.current_stream().wait_stream(self._stream)
        return losses
