"""A crop figure: the HR picture with its box, and that box as each method enlarged it."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw

from bench.imaging.color import quantize, rgb_to_y
from bench.metrics import psnr
from bench.report.boxes import Box
from bench.report.figure import STAMP, Plot, drawable

_OVERVIEW = 384
_ACROSS = 5
_DPI = 200
_CROP, _GAP, _LABEL = 288, 12, 84
"""In the figure's pixels. A crop of the usual size is enlarged by a whole number."""
_LONGEST_TITLE = 22


@dataclass
class Comparison:
    """8-bit pictures. A one-channel crop beside a colour `hr` holds studio-range Y."""

    dataset: str
    image: str
    scale: int
    protocol: str
    overview: np.ndarray
    hr: np.ndarray
    crops: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Each with its method's title."""


def overview(hr: np.ndarray, box: Box) -> np.ndarray:
    """The whole picture, small, with its box drawn."""
    ratio = _OVERVIEW / max(hr.shape[:2])
    size = max(1, round(hr.shape[1] * ratio)), max(1, round(hr.shape[0] * ratio))
    small = Image.fromarray(quantize(hr)).resize(size, Image.Resampling.LANCZOS).convert("RGB")
    corners = [edge * ratio for edge in (box.left, box.top, box.left + box.side, box.top + box.side)]
    for colour, width in (("white", 4), ("red", 3)):
        ImageDraw.Draw(small).rectangle(corners, outline=colour, width=width)
    return np.asarray(small)


def crop_psnr(hr: np.ndarray, crop: np.ndarray) -> float:
    return psnr(*(quantize(rgb_to_y(image)) if image.ndim == 3 else image for image in (hr, crop)))


def _label(title: str, below: str) -> str:
    title = drawable(" ".join(title.split()))
    if len(title) > _LONGEST_TITLE:  # Names tend to differ at their ends.
        title = f"{title[: _LONGEST_TITLE // 2 - 1]}…{title[-_LONGEST_TITLE // 2 :]}"
    return f"{title}\n{below}"


def crop_figure(comparison: Comparison) -> Plot:
    """A PNG in which each pixel of a crop is a sharp square. The same arrays give the same bytes."""
    import matplotlib.style
    from matplotlib.figure import Figure

    hr = comparison.hr
    panels = [
        (_label("HR", "PSNR of the crop"), hr),
        *((_label(title, f"{crop_psnr(hr, crop):.2f} dB"), crop) for title, crop in comparison.crops),
    ]
    down = -(-len(panels) // _ACROSS)
    across = -(-len(panels) // down)
    whole = min(down, 2) * (_CROP + _LABEL) - _LABEL
    rows, columns = comparison.overview.shape[:2]
    whole_width = max(_CROP, min(2 * _CROP, round(whole * columns / rows)))
    width, height = whole_width + across * (_CROP + _GAP) + 2 * _GAP, down * (_CROP + _LABEL) + _GAP

    with matplotlib.style.context(["default", {"font.size": 8, "text.parse_math": False}]):
        figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)

        def draw(image: np.ndarray, label: str, left: int, top: int, size: tuple[int, int], how: str) -> None:
            bottom = height - top - size[1]
            axes = figure.add_axes((left / width, bottom / height, size[0] / width, size[1] / height))
            axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation=how)
            axes.set_axis_off()
            figure.text((left + size[0] / 2) / width, (bottom - 8) / height, label, ha="center", va="top")

        name = _label(
            comparison.image, drawable(f"{comparison.dataset[:_LONGEST_TITLE]} ×{comparison.scale}")
        )
        draw(comparison.overview, name, _GAP, _GAP, (whole_width, whole), "lanczos")
        for place, (label, crop) in enumerate(panels):
            row, column = divmod(place, across)
            left, top = whole_width + 2 * _GAP + column * (_CROP + _GAP), _GAP + row * (_CROP + _LABEL)
            draw(crop, label, left, top, (_CROP, _CROP), "nearest")
        file = io.BytesIO()
        figure.savefig(file, format="png", metadata={"Software": STAMP})
    caption = (
        f"{comparison.image} of {comparison.dataset} at ×{comparison.scale}, "
        f"under the {comparison.protocol} protocol. The box depends on the HR picture alone. "
        "Each PSNR is of the crop's rounded luma, not of the whole picture."
    )
    return Plot(caption, {"png": file.getvalue()})
