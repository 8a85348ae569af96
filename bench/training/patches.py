"""Batches of patches. A batch is a function of the seed and the step, which is what makes resuming exact."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from bench import distributed
from bench.imaging.color import quantize, rgb_to_y
from bench.imaging.degrade import KERNEL_SIZE
from bench.imaging.filters import SeparableFilter, gaussian
from bench.imaging.resize import resize_matrix
from bench.method import Method
from bench.recipe import Batch, Stage
from bench.training.pictures import Pictures

ZOOMS = (1.0, 0.9, 0.8, 0.7, 0.6)
KERNEL_REACH = 2
"""In LR pixels. Cut with this margin, a patch shrinks exactly as it would within its whole picture."""
CUTTING_THREADS = 4


@cache
def _resizer(length: int, scale: float, device: torch.device) -> Tensor:
    return torch.from_numpy(resize_matrix(length, scale)).float().to(device)


def _resize(patches: Tensor, scale: float, trim: int) -> Tensor:
    matrix = _resizer(patches.shape[-1], scale, patches.device)[trim:-trim]
    return matrix @ patches @ matrix.T


def _blurred(patches: Tensor, sigma: float) -> Tensor:
    """Without the border that the kernel overhangs."""
    planes = SeparableFilter(gaussian(KERNEL_SIZE, sigma))(patches.flatten(0, 1).double().cpu().numpy())
    return torch.from_numpy(planes).to(patches).unflatten(0, patches.shape[:2])


def _turned(window: np.ndarray, turn: int) -> np.ndarray:
    """One of the square's eight symmetries. NumPy would copy it three bytes at a time."""
    window = cv2.flip(window, 0) if turn >= 4 else window
    quarters = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
    return cv2.rotate(window, quarters[turn % 4 - 1]) if turn % 4 else window


@dataclass(frozen=True)
class Sampler:
    method: Method
    scale: int
    paired: Pictures
    unpaired: Pictures | None
    device: torch.device
    layout: torch.memory_format = torch.channels_last
    blur: float | None = None
    noise: float | None = None
    """With `blur`, how `degrade` would make the LR patches."""

    def batches(self, stage: Stage, seeds: Iterable[Sequence[int]]) -> Generator[Batch]:
        """For a GPU they are cut ahead. A CPU's cores are busy with the network."""
        if self.device.type == "cpu":
            yield from (self.batch(stage, seed) for seed in seeds)
            return
        ahead: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(CUTTING_THREADS, "", torch.cuda.set_device, (self.device,)) as pool:
            for seed in seeds:
                ahead.append(pool.submit(self.batch, stage, seed))
                if len(ahead) > CUTTING_THREADS:
                    yield ahead.popleft().result()
            yield from (batch.result() for batch in ahead)

    def batch(self, stage: Stage, seed: Sequence[int]) -> Batch:
        """This rank's share of the batch. Together the ranks see what a single process would."""
        rng = np.random.default_rng(seed)
        enlarged = self.method.input == "bicubic"
        margin = KERNEL_REACH * (1 + enlarged) * self.scale
        draws = self._share(rng.random((stage.batch, 6)))
        outer = margin + (KERNEL_SIZE // 2 if self.blur else 0)
        hr = self._cut(self.paired, draws, stage.patch * self.scale + 2 * outer, stage.augment, ZOOMS)
        lr = _resize(_blurred(hr, self.blur) if self.blur else hr, 1 / self.scale, KERNEL_REACH)
        if self.noise:
            lr += self._noise(rng.normal(0, self.noise, (stage.batch, *lr.shape[2:], 3)))
        # Models meet both the unrounded LR of the `classic` protocol and 8-bit files.
        as_file = self._sent(draws[:, 5] < 0.5)[:, None, None, None]
        lr = torch.where(as_file, lr.round().clamp(0, 255), lr)
        if enlarged:
            lr = _resize(lr, self.scale, KERNEL_REACH * self.scale)
        parts = [lr, hr[..., outer:-outer, outer:-outer]]
        if stage.unpaired and self.unpaired:
            draws = self._share(rng.random((stage.unpaired, 6)))
            # Zooming would change the very degradation that these pictures are there to show.
            parts.append(self._cut(self.unpaired, draws, stage.patch, stage.augment, (1.0,)))
        lr, hr, *unpaired = ((part / 255).contiguous(memory_format=self.layout) for part in parts)
        # The first rank's seed in the loop. The shipped GANs were trained on its draws.
        shared = hash((*seed, 0))
        dice = torch.randint(2**16, (2,), generator=torch.Generator().manual_seed(shared))
        return Batch(lr, hr, unpaired[0] if unpaired else None, shared, self._sent(dice.numpy()))

    def _sent(self, array: np.ndarray) -> Tensor:
        """On the device, without waiting for the work that a GPU has queued."""
        x = torch.from_numpy(array)
        return x if self.device.type == "cpu" else x.pin_memory().to(self.device, non_blocking=True)

    @staticmethod
    def _share(draws: np.ndarray) -> np.ndarray:
        return draws[distributed.rank() :: distributed.size()]

    def _noise(self, rgb: np.ndarray) -> Tensor:
        """A luma method meets what is left of the colours' noise in Y."""
        noise = self._share(rgb)
        if self.method.color == "y":
            noise = np.stack([rgb_to_y(patch) - rgb_to_y(0 * patch) for patch in noise])[..., None]
        return self._sent(noise).float().permute(0, 3, 1, 2)

    def _cut(
        self, pictures: Pictures, draws: np.ndarray, side: int, augment: bool, zooms: Sequence[float]
    ) -> Tensor:
        """N×C×side×side on 0..255, with the papers' rescaling, right-angle turns and flips."""
        patches = np.empty((len(draws), side, side, 3), np.uint8)
        for patch, (which, down, across, zoom, turn, _) in zip(patches, draws, strict=True):
            zoom, turn = (zooms[int(zoom * len(zooms))], int(turn * 8)) if augment else (1.0, 0)
            window = pictures.square(which, down, across, round(side / zoom))
            if len(window) != side:
                large = torch.from_numpy(np.ascontiguousarray(window))[None].permute(0, 3, 1, 2)
                small = F.interpolate(large, (side, side), mode="bicubic", antialias=True)
                window = small[0].permute(1, 2, 0).numpy()
            patch[...] = _turned(window, turn)
        if self.method.color == "y":
            patches = quantize(rgb_to_y(patches.reshape(-1, side, 3))).reshape(-1, side, side, 1)
        return self._sent(patches).permute(0, 3, 1, 2).contiguous().float()
