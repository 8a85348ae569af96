import numpy as np
import pandas as pd
import pytest

from bench.provenance import Cell, Environment, ModelInfo, Provenance
from bench.results import SCORE_COLUMNS, TIMING_COLUMNS, Results


def _results(psnr, dataset="Set5", scale=4, protocol="classic", sha="set", times=None, gmsd=None, **model):
    """`psnr` maps each method to its per-image scores, and `times` to its seconds."""
    environment = Environment(commit=None, versions={}, device="cpu", precision="float32")
    provenance, scores = Provenance(protocol=protocol), []
    metrics = ["psnr", "ssim", *(["gmsd"] if gmsd else [])]
    for method, values in psnr.items():
        key = {"method": method, "dataset": dataset, "scale": scale}
        provenance.models.append(ModelInfo(method=method, scale=scale, title=method, **model))
        provenance.cells.append(
            Cell(**key, images=len(values), metrics=metrics, dataset_sha256=sha, environment=environment)
        )
        for place, value in enumerate(values):
            extra = {"gmsd": gmsd[method] + place / 1000} if gmsd else {}
            ssim = np.minimum(value / 40, 1)
            scores.append({**key, "image": f"im{place}", "psnr": value, "ssim": ssim, "ifc": np.nan, **extra})
    timings = [
        [method, dataset, scale, device, "float32", 1, image, 5, 10, s, s * 0.9, s * 1.2, 30.0, 5e4, s * 1e11]
        for method, (s, device, image) in (times or {}).items()
    ]
    frame = pd.DataFrame(scores, columns=list(dict.fromkeys([*SCORE_COLUMNS, *metrics])))
    return Results(provenance, frame, pd.DataFrame(timings, columns=TIMING_COLUMNS))


@pytest.fixture
def make():
    return _results


@pytest.fixture
def five():
    """Five scores with this mean."""
    return lambda mean: [mean + offset for offset in (-2, -1, 0, 1, 2)]


@pytest.fixture
def row():
    """The cells of the first Markdown row that starts with these texts."""

    def find(text, *start):
        grid = [[c.strip() for c in line[1:-1].split(" | ")] for line in text.splitlines() if line[:1] == "|"]
        return next(cells for cells in grid if all(map(str.startswith, cells, start)))

    return find
