"""The trainer's arithmetic rate beside that of nothing but convolutions, on the same batches."""

import torch
from torch import nn

from bench.inference.device import computing_in, fastest_precision, find_device
from bench.recipe import fast_stage
from bench.training.plan import Job
from bench.training.run import train

WARM_UP, STEPS = 20, 200
JOB = "Training, per TFLOP"


def test_egan(contest, photos, tmp_path):
    job = Job("egan", 4, tmp_path, [str(photos)], stages=["pretrain"], steps=STEPS, validation=str(photos))
    notes = {}

    def run():
        progress = train(job)
        seconds = progress.seconds - progress.log[WARM_UP - 1]["seconds"]
        notes["seconds"] = seconds / ((STEPS - WARM_UP) * progress.flops_per_step / 1e12)

    contest(JOB, "sisr-bench", run, rounds=1, warmup_rounds=0, own_clock=notes)


def test_bare_convolutions(contest):
    device, stage = find_device(), fast_stage(1)
    layers = [layer for _ in range(20) for layer in (nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(inplace=True))]
    stack = nn.Sequential(*layers).to(device, memory_format=torch.channels_last)
    x = torch.randn(stage.batch, 64, stage.patch, stage.patch, device=device, requires_grad=True)
    steps = round(1e12 / (6 * 20 * 9 * 64 * x.numel()))

    def run():
        for _ in range(steps):
            with computing_in(fastest_precision(device), device):
                output = stack(x.contiguous(memory_format=torch.channels_last))
            output.float().mean().backward()
        float(output.detach().sum())

    contest(JOB, "bare convolutions", run)
