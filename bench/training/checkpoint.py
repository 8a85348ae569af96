"""Everything that a run needs to go on, in one safetensors file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import torch
from pydantic import BaseModel, ValidationError
from torch import nn

from bench.errors import InputError
from bench.files import write_atomically
from bench.provenance import Training
from bench.weights import State, read_tensors, write_tensors

CHECKPOINT, LOG = "checkpoint.safetensors", "log.csv"

Optimizers = Mapping[str, torch.optim.Optimizer]


class Progress(BaseModel):
    format: Literal[1] = 1
    job: dict[str, Any]
    """What was asked for. Only the same job may resume."""
    precision: str
    stage: int = 0
    step: int = 0
    flops_per_step: float = 0.0
    seconds: float = 0.0
    finished: list[Training] = []
    log: list[dict[str, str | int | float]] = []
    unlogged: list[dict[str, float]] = []
    """The losses of the steps since the log's last row."""


@dataclass
class Checkpoint:
    progress: Progress
    tensors: State = field(default_factory=dict)
    """Named `network/NAME/KEY` and `optimizer/NAME/INDEX/KEY`."""

    def _under(self, prefix: str) -> State:
        return {key.removeprefix(prefix): x for key, x in self.tensors.items() if key.startswith(prefix)}

    def restore_network(self, name: str, network: nn.Module) -> None:
        if state := self._under(f"network/{name}/"):
            network.load_state_dict(state)

    def restore_optimizers(self, optimizers: Optimizers) -> None:
        for name, optimizer in optimizers.items():
            for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
                for key, x in self._under(f"optimizer/{name}/{index}/").items():
                    # Fused kernels assume that a state has its parameter's memory layout.
                    like = (
                        torch.empty_like(parameter) if x.shape == parameter.shape else x.to(parameter.device)
                    )
                    optimizer.state[parameter][key] = like.copy_(x)

    def capture(self, networks: Mapping[str, nn.Module], optimizers: Optimizers) -> None:
        """Networks that are not given, such as one that this stage leaves frozen, keep their entries."""
        self.tensors = {key: x for key, x in self.tensors.items() if key.startswith("network/")}
        for name, network in networks.items():
            self.tensors |= {f"network/{name}/{key}": x for key, x in network.state_dict().items()}
        for name, optimizer in optimizers.items():
            for index, state in optimizer.state_dict()["state"].items():
                self.tensors |= {f"optimizer/{name}/{index}/{key}": x for key, x in state.items()}

    def save(self, folder: Path) -> None:
        write_atomically(
            folder / LOG, pd.DataFrame(self.progress.log).to_csv(index=False, float_format="%.6g")
        )
        write_tensors(folder / CHECKPOINT, self.tensors, {"progress": self.progress.model_dump_json()})


def load_checkpoint(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    tensors, metadata = read_tensors(path)
    try:
        return Checkpoint(Progress.model_validate_json(metadata.get("progress", "")), tensors)
    except ValidationError:
        raise InputError(f"{path}: not a checkpoint of sisr train, or from a newer version") from None
