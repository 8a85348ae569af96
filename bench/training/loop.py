"""The training loop: one stage, from wherever its checkpoint stands."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from time import monotonic

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.flop_counter import FlopCounterMode

from bench import distributed
from bench.console import progress
from bench.errors import DivergedError, InputError, first_line
from bench.inference.device import PRECISIONS, computing_in
from bench.recipe import GENERATOR, Batch, Stage
from bench.training.checkpoint import CHECKPOINT, Checkpoint
from bench.training.optimizers import make_optimizers
from bench.training.patches import Sampler
from bench.training.replay import Passes, Replay
from bench.training.winograd import quick_convolutions

LOG_ROWS = 500
"""A stage's log has about this many rows, each the mean of the steps since the last."""


class Losses(nn.Module):
    """A stage's networks and objective as one module, the form that DistributedDataParallel takes."""

    def __init__(self, stage: Stage, networks: dict[str, nn.Module]) -> None:
        super().__init__()
        self.stage, self.networks = stage, nn.ModuleDict(networks)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.stage.objective(dict(self.networks.items()), batch)


@dataclass(frozen=True)
class Loop:
    out: Path
    checkpoint: Checkpoint
    sampler: Sampler
    seed: int
    validate: Callable[[], float] | None
    validate_every: int | None
    save_every_s: float

    def run(self, stage: Stage, networks: dict[str, nn.Module], replayable: bool) -> None:
        state = self.checkpoint.progress
        trained = {name: networks[name] for name in stage.optimizers}
        optimizers = {
            f"{name}.{index}": optimizer
            for name, spec in stage.optimizers.items()
            for index, optimizer in enumerate(
                make_optimizers(spec, networks[name], PRECISIONS[state.precision])
            )
        }
        self.checkpoint.restore_optimizers(optimizers)
        module = Losses(stage, networks)
        passes = self._passes(module, replayable)
        steps = range(state.step, stage.steps)
        batches = self.sampler.batches(stage, ((self.seed, state.stage, step) for step in steps))
        log_every = max(1, stage.steps // LOG_ROWS)
        validate_every = self.validate_every or max(500, stage.steps // 10)
        clock = saved = monotonic()

        with progress(stage.name, stage.steps, state.step) as advance, closing(batches):
            for step, batch in zip(steps, batches, strict=True):
                torch.manual_seed(hash((self.seed, state.stage, step, distributed.rank())))  # For dropout.
                share = len(batch.hr) / stage.batch
                # Budgets are in the FLOPs of direct convolutions, on any machine.
                counter = FlopCounterMode(display=False) if step == 0 else None
                with counter or quick_convolutions(self.sampler.device, state.precision):
                    losses = passes(batch)
                if counter:
                    state.flops_per_step = counter.get_total_flops() / share
                values = self._finite(losses, share, stage, step)

                for name, spec in stage.optimizers.items():
                    if spec.clip:
                        nn.utils.clip_grad_norm_(networks[name].parameters(), spec.clip)
                for key, optimizer in optimizers.items():
                    factor = stage.optimizers[key.rpartition(".")[0]].schedule(step, stage.steps)
                    optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * factor
                    optimizer.step()

                state.step = done = step + 1
                state.unlogged.append(values)
                state.seconds += monotonic() - clock
                validating = GENERATOR in trained and (done % validate_every == 0 or done == stage.steps)
                if done % log_every == 0 or done == stage.steps or validating:
                    self._check_weights(trained, stage, step)
                    row = {name: fmean(past[name] for past in state.unlogged) for name in values}
                    if validating and self.validate:
                        row["val_psnr"] = self.validate()
                    state.log.append({"stage": stage.name, "step": done, "seconds": state.seconds, **row})
                    state.unlogged.clear()
                if done < stage.steps and monotonic() - saved >= self.save_every_s:
                    self._check_weights(trained, stage, step)
                    self.checkpoint.capture(trained, optimizers)
                    self.save()
                    saved = monotonic()
                clock = monotonic()
                advance(f"loss {sum(values.values()):.4g}{self.latest_validation()}")
        module.zero_grad()
        self.checkpoint.capture(trained, {})

    def save(self) -> None:
        if distributed.rank() == 0:
            self.checkpoint.save(self.out)

    def _passes(self, losses: Losses, replayable: bool) -> Passes:
        alone = distributed.size() == 1
        module = losses if alone else DistributedDataParallel(losses, find_unused_parameters=True)
        passes = partial(self._backpropagate, module, losses.stage)
        return Replay(passes) if replayable and alone and self.sampler.device.type == "cuda" else passes

    def _backpropagate(self, module: nn.Module, stage: Stage, batch: Batch) -> dict[str, Tensor]:
        # The gradient is the whole batch's even if the ranks' shares are unequal.
        gain = len(batch.hr) / stage.batch * distributed.size()
        module.zero_grad()
        try:
            with computing_in(self.checkpoint.progress.precision, self.sampler.device):
                losses = module(batch)
            with computing_in("float32", self.sampler.device):  # No autocast, and still no TF32.
                (gain * torch.stack(list(losses.values())).sum()).backward()
        except Exception as error:  # A user's network can raise anything, and a GPU can run out of memory.
            setting = f"'{stage.name}' failed on {stage.batch} patches of {stage.patch} pixels"
            raise InputError(f"{self.out}: {setting}: {first_line(error)}") from error
        return losses

    def _finite(self, losses: dict[str, Tensor], share: float, stage: Stage, step: int) -> dict[str, float]:
        """The losses over the whole batch. Every rank sees them, so that all stop together."""
        totals = torch.stack(list(losses.values())).detach() * share
        if distributed.size() > 1:
            torch.distributed.all_reduce(totals)
        values = dict(zip(losses, totals.tolist(), strict=True))
        for name, value in values.items():
            if not math.isfinite(value):
                raise self._diverged(f"the {name} loss is {value}", stage, step)
        return values

    def _check_weights(self, networks: dict[str, nn.Module], stage: Stage, step: int) -> None:
        for name, network in networks.items():
            if not nn.utils.get_total_norm(list(network.parameters())).isfinite():
                raise self._diverged(f"the {name}'s weights are not finite", stage, step)

    def _diverged(self, what: str, stage: Stage, step: int) -> DivergedError:
        return DivergedError(
            f"{self.out}: training stopped because {what} at step {step + 1} of '{stage.name}'. "
            f"{CHECKPOINT} holds the last good state; try a lower --rate in a new folder"
        )

    def latest_validation(self) -> str:
        scores = (row["val_psnr"] for row in reversed(self.checkpoint.progress.log) if "val_psnr" in row)
        return next((f", validation {score:.2f} dB" for score in scores), "")
