"""This process's place among the ranks that `torchrun` started. Alone, it is rank 0 of 1."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def alone() -> Iterator[None]:
    """Work as rank 0 of 1 on a job that is this rank's own. It keeps its GPU."""
    hidden = {name: os.environ.pop(name) for name in ("RANK", "WORLD_SIZE") if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def join() -> None:
    """Meet the other ranks, if there are any. Each tensor travels by its device's own backend."""
    if size() > 1:
        # Imported later, its default arguments would keep the group's threads running into Python's exit.
        import torch.distributed.nn
        from torch import distributed

        if not distributed.is_initialized():
            # NCCL refuses ranks that share a GPU.
            one_each = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            backend = "cpu:gloo,cuda:nccl" if one_each else "gloo"
            # A rank that finishes its share of an evaluation early may wait for hours.
            distributed.init_process_group(backend, timeout=timedelta(hours=24))
            atexit.register(distributed.destroy_process_group)


def gather[T](value: T) -> list[T]:
    """Every rank's value, on every rank."""
    if size() == 1:
        return [value]
    from torch import distributed

    join()
    values = [value] * size()
    distributed.all_gather_object(values, value)
    return values
