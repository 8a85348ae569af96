"""EGAN's Figures 2 and 4: a picture's pyramid, and the planes that the generator takes."""

import io
from pkgutil import resolve_name

import numpy as np

from bench.data.datasets import SAMPLES, open_dataset
from bench.imaging.io import read_picture
from bench.imaging.resize import imresize, modcrop
from bench.report.figure import STAMP, STYLE, Plot

_IMAGE, _SCALE, _LEVELS, _CONTRAST = "chelsea", 4, 3, 3


def pyramid_figure() -> Plot:
    import matplotlib.style
    import torch
    from matplotlib.figure import Figure

    pyramid = resolve_name("egan.pyramid")
    hr = modcrop(read_picture(open_dataset(SAMPLES).files[_IMAGE]).levels, _SCALE)
    levels = [torch.from_numpy(imresize(hr / 255, 1 / _SCALE)).permute(2, 0, 1)[None]]
    while len(levels) < _LEVELS:
        levels.append(pyramid.down(levels[-1]))
    *bands, rest = pyramid.planes(levels[0], _LEVELS).split(3, dim=1)
    panels = {f"Level {n}: {x.shape[-1]}×{x.shape[-2]}": x for n, x in enumerate(levels, 1)}
    panels |= {f"Band {n}": 0.5 + _CONTRAST * band for n, band in enumerate(bands, 1)}
    panels[f"Level {_LEVELS}, enlarged"] = rest

    with matplotlib.style.context(STYLE):
        figure = Figure(figsize=(7, 3.5), dpi=120, layout="constrained")
        for axes, (title, x) in zip(figure.subplots(2, _LEVELS).flat, panels.items(), strict=True):
            axes.imshow(np.clip(x[0].permute(1, 2, 0).numpy(), 0, 1), interpolation="nearest")
            axes.set_title(title)
            axes.set_axis_off()
        file = io.BytesIO()
        figure.savefig(file, format="png", metadata={"Software": STAMP})
    caption = (
        f"Above, the pyramid of an LR picture (scikit-image's {_IMAGE} at ×{_SCALE}). Below, the planes that "
        f"EGAN takes, which sum to level 1. The bands are drawn around grey, at {_CONTRAST} times their size."
    )
    return Plot(caption, {"png": file.getvalue()})
