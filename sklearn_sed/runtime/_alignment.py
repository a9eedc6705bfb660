"""Bringing series of different frame rates onto one clock, that of the fastest.

A ``ratio`` is a series' frame rate over the clock's. The functions take numpy arrays or, with
``xp=torch``, tensors, so that an exported graph is traced from the code that `predict` runs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .._core import same_rate
from ._buffer import FrameBuffers, Outputs

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", np.ndarray, "Tensor")
Count = TypeVar("Count", int, "Tensor")  # a traced graph learns its sizes only when it runs


def common_length(counts: Sequence[Count], ratios: Sequence[float], xp: ModuleType = np) -> Count:
    """Return the number of frames on the clock, given each series' number."""
    return reduce(xp.minimum, [n for n, r in zip(counts, ratios, strict=True) if same_rate(r, 1)])


def nearest_rows(frames: Array, ratio: float, count: int | Array, xp: ModuleType = np) -> Array:
    """Return the nearest of a series' `count` rows to each of the clock's `frames`."""
    positions = xp.asarray(frames, dtype=xp.float64) * xp.asarray(ratio, dtype=xp.float64)
    return xp.minimum(xp.asarray(positions.round(), dtype=xp.int64), count - 1)


def strided(frames: Array, stride: int, length: int, xp: ModuleType = np) -> Array:
    """Keep the middle frame of every `stride` in ``(windows, length)``, for a slow stream."""
    return frames[:, (xp.arange(0, length, stride) + stride // 2).clip(max=length - 1)]


class Aligner:
    """Buffers several series as they arrive, until all of them have a frame of the clock.

    With `interpolates`, it waits for the rows on both sides of a frame, and not only the nearest.
    """

    def __init__(self, rates: Sequence[float], clock_rate: float, *, interpolates: bool) -> None:
        self._ratios = [rate / clock_rate for rate in rates]
        self._round = np.ceil if interpolates else np.rint
        self._buffers, self._done = [FrameBuffers() for _ in rates], 0

    def push(self, parts: Sequence[Outputs], last: bool) -> list[tuple[Outputs, np.ndarray]]:
        """Return each series' buffered rows and the new frames' fractional positions in them."""
        for buffer, part in zip(self._buffers, parts, strict=True):
            buffer.append(part)
        counts = [buffer.stop for buffer in self._buffers]
        frames = np.arange(self._done, common_length(counts, self._ratios))
        for count, ratio in zip(counts, self._ratios, strict=True) if not last else ():
            frames = frames[self._round(frames * ratio) < count]
        self._done += len(frames)
        aligned = []
        for buffer, ratio in zip(self._buffers, self._ratios, strict=True) if len(frames) else ():
            aligned.append((buffer.held(), frames * ratio - buffer.first))
            # Keep an even first row, since halves round to even, and always keep the last row.
            buffer.forget(min(int(frames[-1] * ratio), buffer.stop - 1) // 2 * 2)
        return aligned
