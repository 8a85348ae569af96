"""The CPU allocator. By default glibc maps each layer's output afresh, which can halve a network's speed."""

import ctypes
import platform
from functools import cache

import psutil

HOARD_BYTES = 2**30
"""How far the process may grow before its freed memory goes back to the system."""

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


class Heap:
    """Keeps freed buffers for reuse, from its creation on. Elsewhere than on glibc it does nothing."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        if self._libc:
            self._libc.mallopt(_MMAP_MAX, 0)
            self._libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        self._floor = resident_bytes()

    def tidy(self) -> None:
        """Call between pictures or tiles: those of many sizes leave holes that are never used again."""
        if self._libc and resident_bytes() > self._floor + HOARD_BYTES:
            self._libc.malloc_trim(0)
            self._floor = resident_bytes()


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


heap = cache(Heap)
