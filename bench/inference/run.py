"""A loaded model on a device: from an LR picture to its enlargement, in colour and within bounded memory."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.errors import InputError, first_line
from bench.imaging.color import rgb_to_grey, rgb_to_ycbcr, ycbcr_to_rgb
from bench.imaging.resize import imresize
from bench.inference.device import computing_in, find_device, free_bytes
from bench.inference.memory import heap
from bench.inference.tiling import Tile, grid, paste, plan
from bench.inference.tuning import tuned
from bench.layers import fold
from bench.loading import Model, Source, load_model
from bench.protocol import CLASSIC, Protocol, with_three_channels

LAYER_BYTES = {"cpu": 224 * 2**20, "cuda": 2**30}
"""The largest activation that a tile may have. A pass holds about `LIVE_LAYERS` of them at once."""
LIVE_LAYERS = 4
LARGE_OUTPUT = 16_000_000
"""In pixels. Past it tiles are halved, to leave room for the output itself."""
BLEND_HALO, BLEND_FADE = 24, 32
"""In LR pixels, for a network whose reach is unknown or global."""
ALWAYS_WHOLE = 64 * 64


def matlab_enlarge(x: Tensor, scale: int) -> Tensor:
    """`imresize` on the device, for timings without a transfer: torch's antialiased kernel is MATLAB's."""
    for axis in (2, 3):
        side = x.shape[axis]
        index = torch.arange(-2, side + 2, device=x.device) % (2 * side)
        x = x.index_select(axis, torch.minimum(index, 2 * side - 1 - index))
    x = F.interpolate(x, scale_factor=scale, mode="bicubic", antialias=True)
    return x[..., 2 * scale : -2 * scale, 2 * scale : -2 * scale]


class Runner:
    def __init__(self, model: Model, device: torch.device, precision: str = "float32") -> None:
        self.model, self.device, self.precision = model, device, precision
        self.method, self.scale = model.method, model.info.scale
        self.channels = 1 if self.method.color == "y" else 3
        self.visible = not getattr(model.network, "opaque", False)
        halo = getattr(model.network, "halo", None) if self.method.halo is None else self.method.halo
        if halo is not None and self.method.input == "bicubic":
            halo = math.ceil(halo / self.scale) + 2
        self.halo: int | None = None if halo is None else max(halo, 2)  # Chroma is enlarged by bicubic.
        self.align: int = getattr(model.network, "align", 1)
        # A network that declares no halo may well pad to a multiple of some large window.
        side, noise = 64 if halo is None else 16, torch.Generator().manual_seed(0)
        self.probe = torch.rand(1, self.channels, side, side, generator=noise).to(device)
        winograd = (device.type, precision) == ("cpu", "float32")
        self.network, self.layout = tuned(fold(model.network).float().to(device), self.probe, winograd)

    def tensor(self, image: np.ndarray) -> Tensor:
        """An H×W or H×W×3 image on 0..255 as the network takes it."""
        pixels = torch.from_numpy((np.atleast_3d(image) / 255).astype(np.float32))
        return pixels.permute(2, 0, 1)[None].to(self.device)

    def forward(self, x: Tensor, enlarged: bool = False) -> Tensor:
        """LR to HR, both 1×C×H×W on the device. This is what `sisr time` times."""
        wanted = (*x.shape[:2], *(side * (1 if enlarged else self.scale) for side in x.shape[2:]))
        name = f"{self.model.info.method} x{self.scale}"
        if self.method.input == "bicubic" and not enlarged:
            x = matlab_enlarge(x, self.scale)
        try:
            with torch.inference_mode(), computing_in(self.precision, self.device):
                output = self.network(x.clone(memory_format=self.layout))
        except Exception as error:  # A user's network can raise anything.
            cause = first_line(error)
            raise InputError(f"{name} failed on an input shaped {tuple(x.shape)}: {cause}") from error
        if not isinstance(output, Tensor):
            raise InputError(f"{name} returned a {type(output).__name__}, not a tensor")
        if output.shape != wanted:
            raise InputError(f"{name} returned the wrong size: {tuple(output.shape)} instead of {wanted}")
        return output

    def check(self) -> None:
        """Fail now if the network does not keep the contract."""
        self(np.full((*self.probe.shape[2:], 3), 128.0))

    @cached_property
    def _layer_bytes_per_pixel(self) -> float:
        pixels = self.probe[0, 0].numel()
        sizes = [3 * 16 * self.scale**2 * pixels]  # The float64 copies outside the network.
        if not self.visible:  # Assume the usual worst: 64 channels at the output's size.
            sizes.append(64 * 4 * self.scale**2 * pixels)
        hook = nn.modules.module.register_module_forward_hook(
            lambda module, inputs, output: sizes.append(getattr(output, "nbytes", 0))
        )
        with hook:
            self.forward(self.probe)
        return max(sizes) / pixels

    def tiles(self, height: int, width: int, blend: bool = False) -> list[Tile]:
        """Exact tiles if the network declares a halo; else blended ones if allowed, or the whole image."""
        if height * width <= ALWAYS_WHOLE:
            return grid(height, width, 1, 1)
        pixels = int(LAYER_BYTES[self.device.type] / self._layer_bytes_per_pixel)
        if height * width * self.scale**2 > LARGE_OUTPUT:
            pixels //= 2
        if self.halo is not None:
            return plan(height, width, pixels, self.halo, self.align)
        if blend:
            return plan(height, width, pixels, BLEND_HALO, self.align, BLEND_FADE)
        needed = LIVE_LAYERS * self._layer_bytes_per_pixel * height * width
        if needed > free_bytes(self.device):
            raise InputError(
                f"{self.model.info.method} declares no halo, so it is scored on whole images, "
                f"and this one needs about {needed / 1e9:.0f} GB, more than is free"
            )
        return grid(height, width, 1, 1)

    def __call__(
        self,
        lr: np.ndarray,
        protocol: Protocol = CLASSIC,
        *,
        blend: bool = False,
        finish: Callable[[np.ndarray], np.ndarray] = lambda output: output,
    ) -> np.ndarray:
        """Enlarge an H×W or H×W×3 image on 0..255. `finish` converts each tile, say to integers."""
        tiles = self.tiles(lr.shape[0], lr.shape[1], blend)
        outputs = (finish(self._enlarge(lr[rows.read, columns.read], protocol)) for rows, columns in tiles)
        first = next(outputs)
        if len(tiles) == 1:
            return first
        canvas = np.zeros((lr.shape[0] * self.scale, lr.shape[1] * self.scale, *lr.shape[2:]), first.dtype)
        paste(canvas, first, tiles[0], self.scale)
        for tile, output in zip(tiles[1:], outputs, strict=True):
            paste(canvas, output, tile, self.scale)
        return canvas

    def _enlarge(self, image: np.ndarray, protocol: Protocol) -> np.ndarray:
        enlarged = protocol.round_enlargement and self.method.input == "bicubic"
        if enlarged:
            image = imresize(image, self.scale, edges=protocol.edges)
        if self.method.color == "rgb":
            output = self._apply(with_three_channels(image), enlarged).clip(0, 255)
            return rgb_to_grey(output) if image.ndim == 2 else output
        if image.ndim == 2:
            return self._apply(image, enlarged)[..., 0].clip(0, 255)
        ycbcr = rgb_to_ycbcr(image)
        luma = self._apply(ycbcr[..., 0], enlarged)
        ycbcr = ycbcr if enlarged else imresize(ycbcr, self.scale)
        ycbcr[..., :1] = luma
        return ycbcr_to_rgb(ycbcr).clip(0, 255)

    def _apply(self, image: np.ndarray, enlarged: bool) -> np.ndarray:
        output = self.forward(self.tensor(image), enlarged)[0].float()
        if self.device.type == "cpu":
            heap().tidy()
        mean = float(output.mean())
        if not math.isfinite(mean):
            raise InputError(f"{self.model.info.method} returned NaN or infinite values")
        # Ringing overshoots 1 here and there, but never lifts the mean far above the input's.
        if mean > 1.5 + image.mean() / 255:
            raise InputError(
                f"{self.model.info.method} returned values that average {mean:.3g}: "
                "they look like 0..255, and must be on 0..1"
            )
        return (output * 255).permute(1, 2, 0).cpu().numpy()


def load_runners(
    sources: Sequence[Source], scales: Sequence[int], device: str | None, precision: str = "float32"
) -> list[Runner]:
    """Without `scales`: x4, or the one scale that a checkpoint among the methods has."""
    where = find_device(device)
    only = [source.method.scales[0] for source in sources if len(source.method.scales) == 1]
    return [
        Runner(load_model(source, scale), where, precision)
        for source, scale in product(sources, dict.fromkeys(scales or only[:1] or [4]))
    ]
