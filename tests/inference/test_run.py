import numpy as np
import pytest
import torch
from torch import nn

from bench import InputError, evaluate, imresize
from bench.inference import run, winograd
from bench.inference.run import load_runners, matlab_enlarge
from bench.inference.timing import macs_per_pixel
from bench.loading import find_methods

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("scale", [2, 3, 4, 8])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (17, 30)])
def test_enlargement_on_the_device_is_matlabs(shape, scale):
    image = np.random.default_rng(0).random(shape)
    enlarged = matlab_enlarge(torch.from_numpy(image)[None, None], scale)[0, 0]
    np.testing.assert_allclose(enlarged, imresize(image, scale), atol=1e-12)


@pytest.mark.parametrize(("height", "width", "bias"), [(1, 9, True), (12, 5, False), (41, 23, True)])
def test_winograd_equals_the_direct_convolution(height, width, bias, monkeypatch):
    monkeypatch.setattr(winograd, "MIN_PIXELS", 0)
    monkeypatch.setattr(winograd, "STRIP_BYTES", 2**14)
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(128, 136, 3, padding=1, bias=bias), nn.Conv2d(136, 128, 3)
    ).requires_grad_(False)
    x = torch.randn(1, 128, height, width)
    expected = network[0](x)
    winograd.accelerate(network)
    assert [type(layer) for layer in network] == [winograd.Winograd, nn.Conv2d]
    torch.testing.assert_close(network[0](x), expected, rtol=0, atol=3e-5)


def test_tiling_leaves_the_scores_of_released_weights_alone(data_dir, photos, monkeypatch):
    whole = evaluate("srcnn", "samples", 4, metrics="psnr")
    monkeypatch.setitem(run.LAYER_BYTES, "cpu", 2**24)
    (runner,) = load_runners(find_methods(["srcnn"], None), [4], "cpu")
    assert len(runner.tiles(128, 128)) > 3
    np.testing.assert_allclose(
        evaluate("srcnn", "samples", 4, metrics="psnr")["psnr"], whole["psnr"], atol=1e-4
    )


def test_a_whole_image_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(run, "free_bytes", lambda device: 10**6)
    with pytest.raises(InputError, match=r"astronaut\.png: .* declares no halo"):
        evaluate(nn.Upsample(scale_factor=2), "samples", 2)


@gpu
@pytest.mark.parametrize("method", ["bicubic", "vdsr", "egan"])
def test_a_gpu_gives_the_scores_of_the_cpu(data_dir, method):
    on_cpu, on_gpu = (evaluate(method, "samples", 4, device=device) for device in ("cpu", "cuda"))
    for metric, tolerance in {"psnr": 0.003, "ssim": 5e-5, "ifc": 0.005}.items():
        np.testing.assert_allclose(on_gpu[metric], on_cpu[metric], rtol=0, atol=tolerance)


class Wide(nn.Module):
    def __init__(self, quirk):
        super().__init__()
        self.quirk = quirk
        self.head, self.body = nn.Conv2d(3, 128, 1), nn.Conv2d(128, 128, 3, padding=1)
        self.source = nn.Parameter(torch.randn_like(self.body.weight) / 99)

    def forward(self, x):
        if self.quirk == "rewrites its kernel":
            self.body.weight.data = self.source
        features = self.body(self.head(x))
        if self.quirk == "views its maps":
            features = features.view(len(x), -1).view(features.shape)
        return nn.functional.pixel_shuffle(features[:, :12], 2).sigmoid()


@pytest.mark.parametrize(
    ("quirk", "layer", "layout"),
    [
        (None, winograd.Winograd, torch.channels_last),
        ("rewrites its kernel", nn.Conv2d, torch.channels_last),
        ("views its maps", nn.Conv2d, torch.contiguous_format),
    ],
)
def test_a_users_network_is_sped_up_only_as_far_as_its_output_stays(quirk, layer, layout):
    torch.manual_seed(0)
    network, x = Wide(quirk), torch.rand(1, 3, 131, 130)
    (runner,) = load_runners(find_methods([network], None), [2], "cpu")
    assert (type(runner.network.body), runner.layout) == (layer, layout)
    torch.testing.assert_close(runner.forward(x), network(x).detach())


def test_macs_are_those_of_the_direct_convolution():
    network = nn.Sequential(
        nn.Upsample(scale_factor=2),
        nn.Conv2d(3, 128, 1),
        nn.Conv2d(128, 128, 3, padding=1),
        nn.Conv2d(128, 3, 1),
    )
    (runner,) = load_runners(find_methods([network], None), [2], "cpu")
    assert isinstance(runner.network[2], winograd.Winograd)
    assert macs_per_pixel(runner) == 4 * (3 * 128 + 9 * 128 * 128 + 128 * 3)
