import pytest
import torch
from torch.nn import functional as F

from bench.layers import enlarge


@pytest.mark.parametrize("scale", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("shape", [(2, 3, 9, 14), (1, 1, 1, 1), (1, 3, 2, 7)])
def test_enlarge_is_torchs_bicubic(shape, scale):
    image = torch.rand(shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    ours, theirs = enlarge(image, scale), F.interpolate(image, scale_factor=scale, mode="bicubic")
    torch.testing.assert_close(ours, theirs, atol=3e-6, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().mean(), image) for x in (ours, theirs)))
