"""Bringing series of different frame rates onto one clock, that of the fastest.

A ``ratio`` is a series' frame rate over the clock's. The functions take numpy arrays or, with
``xp=torch``, tensors, so that an exported graph is traced from the code that `predict` runs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from types import ModuleType
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np

from .._core import same_rate
from ._buffer import FrameBuffer, Outputs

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


class Series(Protocol):
    frame_rate: float

    def lookahead(self, later: float) -> float:
        """Return the seconds of audio past a frame that it takes to compute `later` s past it."""

    def take(self, last: bool) -> Outputs: ...


class Aligner:
    """Buffers several series as they arrive, until all of them have a frame of the clock.

    With `interpolates`, it waits for the rows on both sides of a frame, and not only the nearest.
    """

    def __init__(self, series: Sequence[Series], rate: float, *, interpolates: bool) -> None:
        self._series, self._ratios = series, [each.frame_rate / rate for each in series]
        self._round = np.ceil if interpolates else np.rint
        self._rows_ahead = 1.0 if interpolates else 0.5
        self._buffers, self._done = [FrameBuffer() for _ in series], 0

    def lookahead(self, later: float) -> float:
        return max(s.lookahead(later + self._rows_ahead / s.frame_rate) for s in self._series)

    def take(self, last: bool) -> list[tuple[Outputs, np.ndarray]]:
        """Return each series' buffered rows and the new frames' fractional positions in them."""
        for buffer, series in zip(self._buffers, self._series, strict=True):
            buffer.append(series.take(last))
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
