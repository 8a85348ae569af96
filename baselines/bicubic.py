"""Bicubic interpolation. The harness enlarges the image, so the network has nothing left to do."""

from torch import nn

from bench.method import Method


def build(scale: int) -> nn.Module:
    return nn.Identity()


METHOD = Method("Bicubic", build, color="y", input="bicubic", scales=tuple(range(2, 9)), halo=0)
