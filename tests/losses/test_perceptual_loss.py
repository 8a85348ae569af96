import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

from bench.errors import InputError, UnavailableError
from bench.losses.perceptual import VGGFeatures, perceptual
from bench.losses.pixel import l1

# Each block's convolutions, as the published files number them.
NUMBERS = {
    16: [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)],
    19: [(0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25), (28, 30, 32, 34)],
}


def weights(depth):
    torch.manual_seed(0)
    state, inputs = {}, 3
    for block, width in zip(NUMBERS[depth], (64, 128, 256, 512, 512), strict=True):
        for number in block:
            kernel = torch.randn(width, inputs, 1, 1) * (2 / inputs) ** 0.5
            state[f"features.{number}.weight"] = F.pad(kernel.half(), (1, 1, 1, 1))
            state[f"features.{number}.bias"] = torch.randn(width).half()
            inputs = width
    return state


@pytest.mark.parametrize("depth", [16, 19])
def test_a_named_model_gives_its_last_convolution_before_the_relu(depth, tmp_path, monkeypatch):
    state = weights(depth)
    save_file(state | {"head.fc.weight": torch.zeros(2)}, tmp_path / "model.safetensors")
    answers = {f"mock/vgg{depth}": tmp_path}  # Each is given once.
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: answers.pop(name) / file)
    image = torch.rand(1, 3, 16, 16)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = (image - mean) / std
    for block in NUMBERS[depth]:
        expected = F.max_pool2d(expected, 2) if block[0] else expected
        for number in block:
            kernel, bias = (state[f"features.{number}.{kind}"].float() for kind in ("weight", "bias"))
            expected = F.conv2d(expected.relu() if number else expected, kernel, bias, padding=1)
    for _ in range(2):
        torch.testing.assert_close(VGGFeatures(f"mock/vgg{depth}")(image), expected)


def test_the_random_network_is_always_the_same_and_can_be_rectified():
    image = torch.rand(1, 3, 32, 32)
    plain, rectified = VGGFeatures("random")(image), VGGFeatures("random", rectified=True)(image)
    assert plain.min() < 0 < plain.max()
    assert torch.equal(plain.relu(), rectified)


def test_the_loss_trains_the_image_and_not_the_features():
    torch.manual_seed(0)
    features, target = VGGFeatures("random"), torch.rand(2, 3, 32, 32)
    output = torch.rand_like(target).requires_grad_()
    assert perceptual(features, target, target, l1) == 0
    perceptual(features, output, target, l1).backward()
    assert output.grad.any()
    assert all(parameter.grad is None for parameter in features.parameters())


def test_shifting_leaves_no_pixel_of_a_pooling_window_favoured():
    corners = torch.nn.AvgPool2d(1, stride=4)  # sees one pixel in 16

    def weight_of_each_phase(throws):
        torch.manual_seed(0)
        target = torch.rand(1, 1, 8, 8)
        output = (target + 1).requires_grad_()
        losses = torch.stack([perceptual(corners, output, target, l1, dice) for dice in throws])
        torch.testing.assert_close(losses, torch.ones(len(throws)))  # both images moved alike
        losses.mean().backward()
        return output.grad.view(2, 4, 2, 4).sum((0, 2))

    assert weight_of_each_phase([None])[0, 0] == pytest.approx(1, abs=1e-4)
    throws = torch.cartesian_prod(torch.arange(8), torch.arange(100, 108))
    torch.testing.assert_close(weight_of_each_phase(throws), torch.full((4, 4), 1 / 16))


def test_a_failed_download_is_one_line(monkeypatch):
    def offline(*args):
        raise ConnectionError("first line\nsecond line")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(UnavailableError, match=r"\Atimm/vgg19.tv_in1k: [^\n]*\Z"):
        VGGFeatures()


@pytest.mark.parametrize("name", ["missing", "corrupt", "other"])
def test_a_bad_file_is_named(name, tmp_path):
    (tmp_path / "corrupt.safetensors").write_bytes(b"not weights")
    save_file({"features.0.weight": torch.zeros(2)}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match=f"{name}.safetensors"):
        VGGFeatures(str(tmp_path / f"{name}.safetensors"))
