import copy
import io
import pickle
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from skimage import data
from torch import nn

from bench import InputError, evaluate
from bench.cli import run

NET = """
import torch
from torch import nn
from torch.nn import functional as F

class Net(nn.Module):
    def __init__(self, scale=2):
        super().__init__()
        self.scale = scale
        self.body = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 3 * scale**2, 3, padding=1)
        )

    def forward(self, x):
        return F.interpolate(x, scale_factor=self.scale) + 0.2 * F.pixel_shuffle(self.body(x), self.scale)

def as_basicsr_names_it(upscale=4):
    return Net(upscale)

class Nearest(nn.Module):
    def forward(self, x):
        return self.spoil(F.interpolate(x, scale_factor=2))

class Small(Nearest):
    spoil = staticmethod(lambda y: y[..., 1:])

class NotANumber(Nearest):
    spoil = staticmethod(lambda y: y * torch.nan)

class Bytes(Nearest):
    spoil = staticmethod(lambda y: y * 255)

class Pair(Nearest):
    spoil = staticmethod(lambda y: (y, y))

class Fussy(Nearest):
    def spoil(self, y):
        raise AssertionError("sides must be multiples of 64")
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("net.py").write_text(NET)
    Path("hr").mkdir()
    Image.fromarray(data.astronaut()[100:142, 200:238]).save("hr/a.png")
    torch.manual_seed(0)


@pytest.fixture
def classes():
    found = {}
    exec(NET, found)
    return found


@pytest.fixture
def psnr(capsys):
    def measure(*arguments):
        status = run(["eval", *arguments, "--data", "hr", "--metric", "psnr", "--format", "csv"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return pd.read_csv(io.StringIO(printed.out)).psnr[0]

    return measure


@pytest.fixture
def refusal(capsys):
    def refuse(*arguments):
        capsys.readouterr()
        assert run(list(arguments)) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refuse


def direct(network):
    return evaluate(network, "hr", 2, metrics="psnr").psnr[0]


def enlarges_and_times(method, network, capsys, tolerance=0):
    assert run(["upscale", "hr/a.png", "big.png", "--method", method, "--scale", "2"]) == 0
    x = torch.from_numpy(np.array(Image.open("hr/a.png"))).permute(2, 0, 1)[None] / 255
    with torch.no_grad():
        wanted = (network(x)[0].clamp(0, 1) * 255).permute(1, 2, 0).numpy()
    assert np.abs(np.array(Image.open("big.png")) - wanted).max() < 0.51 + tolerance
    capsys.readouterr()
    assert run(["time", method, "--data", "hr", "--scale", "2", "--format", "csv"]) == 0
    row = pd.read_csv(io.StringIO(capsys.readouterr().out)).iloc[0]
    assert row.median_s > 0
    return row


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state, other: state,
        lambda state, other: {"params": other, "params_ema": state},
        lambda state, other: {"params": state},
        lambda state, other: {"net": state},
        lambda state, other: {"epoch": 3, "state_dict": {f"module.{k}": x for k, x in state.items()}},
    ],
)
def test_a_factory_takes_wrapped_weights(classes, psnr, wrap):
    network, other = classes["Net"](), classes["Net"]()
    torch.save(wrap(network.state_dict(), other.state_dict()), "w.pth")
    assert direct(network) != direct(other)
    for target in ("net.py:Net", "net.py:as_basicsr_names_it"):
        assert psnr(target, "--weights", "w.pth", "--scale", "2") == pytest.approx(direct(network), abs=1e-9)


def test_a_module_in_the_working_folder(classes, psnr):
    Path("net.py").rename("a_users_module.py")
    network = classes["Net"]()
    torch.save(network.state_dict(), "w.pth")
    assert psnr("a_users_module:Net", "--weights", "w.pth", "--scale", "2") == pytest.approx(direct(network))


def test_a_network_from_python_is_left_as_it_was(classes):
    network, other = classes["Net"](), classes["Net"]()
    before = copy.deepcopy(network.state_dict())
    torch.save(other.state_dict(), "w.pth")
    assert evaluate(network, "hr", 2, weights="w.pth").psnr[0] == direct(other)
    assert network.training
    assert all(torch.equal(x, before[name]) for name, x in network.state_dict().items())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weight_normalisation_as_in_wdsr(classes):
    network = classes["Net"]()
    plain = direct(network)
    nn.utils.weight_norm(network.body[0])
    assert direct(network) == pytest.approx(plain, abs=0.01)


@pytest.mark.parametrize("fault", ["Missing", "Unexpected", "size mismatch"])
def test_loading_is_strict(classes, refusal, fault):
    state = classes["Net"](3 if fault == "size mismatch" else 2).state_dict()
    if fault == "Missing":
        del state["body.0.bias"]
    if fault == "Unexpected":
        state["tail.weight"] = torch.ones(1)
    torch.save(state, "w.pth")
    line = refusal("eval", "net.py:Net", "--weights", "w.pth", "--scale", "2", "--data", "hr")
    assert "w.pth" in line
    assert fault in line


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("save", [torch.save, lambda x, name: Path(name).write_bytes(pickle.dumps(x))])
def test_a_pickled_object_is_never_run(refusal, save):
    save({"params": Marker()}, "w.pth")
    assert "w.pth: not loaded" in refusal("eval", "net.py:Net", "--weights", "w.pth", "--data", "hr")
    if find_spec("spandrel"):
        assert "w.pth: not loaded" in refusal("eval", "w.pth", "--data", "hr")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Small", "wrong size"),
        ("NotANumber", "NaN"),
        ("Bytes", "0..255"),
        ("Pair", "not a tensor"),
        ("Fussy", "multiples of 64"),
        ("Absent", "cannot be imported"),
    ],
)
def test_a_broken_contract_is_one_line(refusal, name, cause):
    method = f"net.py:{name}"
    assert cause in refusal("eval", method, "--scale", "2", "--data", "hr")
    assert cause in refusal("time", method, "--scale", "2", "--data", "hr")
    assert cause in refusal("upscale", "hr/a.png", "big.png", "--scale", "2", "--method", method)
    assert not Path("big.png").exists()


def test_a_script_that_exits_on_import(refusal):
    Path("script.py").write_text("raise SystemExit(0)")
    assert "cannot be imported" in refusal("eval", "script.py:Net", "--data", "hr")


def architecture(name):
    pytest.importorskip("spandrel")
    from spandrel.architectures import ESRGAN, HAT, RCAN, Compact, SwinIR

    attention = {"img_size": 16, "depths": [2], "num_heads": [2], "window_size": 4, "upscale": 2}
    return {
        "Compact": lambda: Compact.Compact(num_feat=8, num_conv=2, upscale=2),
        "ESRGAN": lambda: ESRGAN.ESRGAN(num_filters=8, num_blocks=1, scale=2),
        "RCAN": lambda: RCAN.RCAN(scale=2, n_resgroups=1, n_resblocks=1, n_feats=16, reduction=4),
        "SwinIR": lambda: SwinIR.SwinIR(embed_dim=12, upsampler="pixelshuffledirect", **attention),
        "HAT": lambda: HAT.HAT(embed_dim=12, squeeze_factor=6, upsampler="pixelshuffle", **attention),
    }[name]().eval()


@pytest.mark.parametrize("name", ["Compact", "ESRGAN", "RCAN", "SwinIR", "HAT"])
def test_spandrel(name, psnr, capsys):
    network = architecture(name)
    torch.save({"params_ema": network.state_dict()}, "model.pth")
    theirs = sys.modules["spandrel"].ModelLoader().load_from_file("model.pth").eval()
    assert np.isfinite(psnr("model.pth"))
    row = enlarges_and_times("model.pth", theirs, capsys)
    assert row.parameters == sum(x.numel() for x in network.parameters())


def test_spandrel_does_not_clamp_a_fault_away(refusal):
    state = architecture("Compact").state_dict()
    state[list(state)[-1]] += 100
    torch.save(state, "model.pth")
    assert "0..255" in refusal("eval", "model.pth", "--data", "hr")


def test_spandrel_uses_every_tensor(psnr, refusal):
    """It renames Real-ESRGAN's keys to ESRGAN's, and would drop those that it does not know."""
    names = {"model.0": "conv_first", "model.1.sub.1": "conv_body", "model.1.sub": "body"}
    names |= {"model.3": "conv_up1", "model.5": "conv_hr", "model.7": "conv_last"}
    state = architecture("ESRGAN").state_dict()
    renamed = {}
    for key, x in state.items():
        key = re.sub(r"RDB(\d\.conv\d)\.0", r"rdb\1", key)
        old = next(old for old in names if key.startswith(old))
        renamed[names[old] + key.removeprefix(old)] = x
    torch.save(renamed, "model.pth")
    assert np.isfinite(psnr("model.pth"))
    torch.save(renamed | {"gate.weight": torch.ones(5, 5)}, "model.pth")
    assert "does not fit" in refusal("eval", "model.pth", "--data", "hr")


def test_spandrel_refusals(classes, refusal):
    state = architecture("Compact").state_dict()
    torch.save(state, "model.pth")
    assert "only x2" in refusal("eval", "model.pth", "--scale", "4", "--data", "hr")
    del state["body.0.bias"]
    torch.save(state, "model.pth")
    assert "does not fit" in refusal("eval", "model.pth", "--data", "hr")
    torch.save(classes["Net"]().state_dict(), "model.pth")
    assert "module:factory" in refusal("eval", "model.pth", "--data", "hr")


def export(network, dynamic=True):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    x = torch.rand(1, 3, 8, 8, dtype=next(network.parameters()).dtype)
    axes = {"x": {2: "height", 3: "width"}} if dynamic else None
    torch.onnx.export(network, (x,), "model.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
class TestOnnx:
    @pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
    def test_it_equals_the_network(self, psnr, capsys, dtype):
        network = architecture("Compact")
        export(copy.deepcopy(network).to(dtype))
        assert psnr("model.onnx", "--scale", "2") == pytest.approx(direct(network), abs=0.02)
        row = enlarges_and_times("model.onnx", network, capsys, tolerance=float(dtype == torch.float16))
        assert np.isnan(row.macs)

    def test_refusals(self, classes, refusal):
        export(classes["Net"]())
        assert "wrong size" in refusal("eval", "model.onnx", "--scale", "3", "--data", "hr")
        timing = ("time", "model.onnx", "--scale", "2", "--data", "hr")
        assert "--precision" in refusal(*timing, "--precision", "bfloat16")
        export(classes["Net"](), dynamic=False)
        assert "dynamic" in refusal(*timing)
        Path("model.onnx").write_text("text")
        with pytest.raises(InputError, match="not a usable ONNX"):
            direct("model.onnx")

    def test_weights_beside_the_file_are_part_of_its_identity(self, classes):
        from bench.loading import find_method, load_model

        def identity():
            export(classes["Net"]())
            Path("model.onnx.data").unlink(missing_ok=True)
            onnx = sys.modules["onnx"]
            apart = {"save_as_external_data": True, "location": "model.onnx.data", "size_threshold": 0}
            onnx.save(onnx.load("model.onnx"), "model.onnx", **apart)
            return load_model(find_method("model.onnx"), 2).info.weights_sha256

        assert identity() != identity()
