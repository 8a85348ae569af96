"""Released networks on an enlarged luma plane, with every core.

Each contender has a fresh process, since ours changes how its process allocates memory.
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch

from bench.inference.device import fastest_precision, find_device
from bench.inference.run import Runner
from bench.loading import find_method, load_model

JOBS = [("vdsr", 1024, 768), ("vdsr", 733, 557), ("vdsr", 481, 321), ("drrn", 481, 321)]
CONTENDERS = ["sisr-bench", "sisr-bench, bfloat16", "eager PyTorch", "ONNX Runtime"]

work = None


def prepare(contender, method, width, height, folder):
    global work
    torch.set_num_threads(os.cpu_count())
    model, x = load_model(find_method(method), 4), torch.rand(1, 1, height, width)
    network = model.network.eval().requires_grad_(False)
    if contender == "eager PyTorch":
        work = lambda: network(x)  # noqa: E731
    elif contender == "ONNX Runtime":
        import onnxruntime

        torch.onnx.export(network, (x,), folder / "model.onnx", input_names=["x"], verbose=False)
        session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
        work = lambda: session.run(None, {"x": x.numpy()})  # noqa: E731
    else:
        runner = Runner(model, find_device("cpu"), "bfloat16" if "bfloat16" in contender else "float32")
        work = lambda: runner.forward(x, enlarged=True)  # noqa: E731


def run():
    work()


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize(("method", "width", "height"), JOBS)
def test_inference(contest, data_dir, tmp_path, method, width, height, contender):
    if "bfloat16" in contender and fastest_precision(torch.device("cpu")) != "bfloat16":
        pytest.skip("this processor has no bfloat16")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(prepare, contender, method, width, height, tmp_path).result()
        contest(
            f"{method.upper()} {width}x{height}",
            contender,
            lambda: process.submit(run).result(),
            warmup_rounds=2,
        )
