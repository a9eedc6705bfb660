"""Running a network over recordings of any length, in windows."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._utils import Mapper

BATCH_FRAMES = 2048
LONG_BATCHES = 4  # times as large, for a long recording
# Lists of candidates can't be averaged, so each frame takes them from its best window.
NOT_AVERAGED = frozenset(["peaks"])
Outputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Windows:
    """Overlapping windows of `length` frames, one every `hop`.

    Each counts most where it has the most context, so no edge shows in the result. A recording
    that fits `shortest` frames gets one such window, and is repeated to fill it.
    """

    length: int
    hop: int
    shortest: int
    causal: bool = False

    def length_for(self, n_frames: int) -> int:
        return self.shortest if n_frames <= self.shortest and not self.causal else self.length

    def starts(self, n_frames: int, since: int = 0) -> np.ndarray:
        """Return where the windows begin, leaving out those before `since`, a multiple of `hop`."""
        if self.causal:  # every window that covers a frame has its say, however soon the audio ends
            return np.arange(since, n_frames, self.hop)
        last = max(0, n_frames - self.length)
        return np.minimum(np.arange(since, last + self.hop, self.hop), last)

    def weights(self, length: int) -> np.ndarray:
        position = (np.arange(length, dtype=np.float32) + 0.5) / length
        return position**2 if self.causal else np.sin(np.pi * position) ** 2


@dataclass(eq=False)
class WindowSum:
    """The weighted outputs of one recording so far."""

    n_frames: int
    missing: int
    outputs: Outputs = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.total, self.best = np.zeros((2, self.n_frames), np.float32)

    def add(self, start: int, weights: np.ndarray, window: Outputs) -> None:
        weights = weights[: self.n_frames - start]
        part = slice(start, start + len(weights))
        is_best = weights > self.best[part]
        self.best[part] = np.maximum(self.best[part], weights)
        self.total[part] += weights
        for name, values in window.items():
            if name not in self.outputs:
                self.outputs[name] = np.zeros((self.n_frames, *values.shape[1:]), np.float32)
            if name in NOT_AVERAGED:
                self.outputs[name][part][is_best] = values[: len(weights)][is_best]
            else:
                self.outputs[name][part] += (values[: len(weights)].T * weights).T
        self.missing -= 1

    def result(self) -> Outputs:
        for name in self.outputs.keys() - NOT_AVERAGED:
            np.divide(self.outputs[name].T, self.total, out=self.outputs[name].T)
        return self.outputs


def run_windows(
    windows: Windows,
    recordings: Iterable[tuple[Any, int]],
    run: Callable[[list[Any], np.ndarray], Outputs],
    batch_frames: int = BATCH_FRAMES,
    apply: Mapper = map,
) -> Iterator[Outputs]:
    """Yield the outputs for each (recording, frame count), in order.

    `run` maps a recording for each window, and ``(windows, frames)`` frame numbers, to outputs
    with those two axes first. Short recordings share a batch. A batch's size follows from each
    of its recordings alone, so that a score never depends on which others came with it.
    """
    unfinished: deque[WindowSum] = deque()

    def work(batch: _Batch) -> tuple[_Batch, Outputs]:
        filled = batch.windows + batch.windows[-1:] * (batch.size - len(batch.windows))
        frames = [(start + np.arange(batch.length)) % own.n_frames for _, own, start in filled]
        return batch, run([item[0] for item in filled], np.array(frames))

    for batch, outputs in apply(work, _batches(windows, recordings, batch_frames, unfinished)):
        weights = windows.weights(batch.length)
        for row, (_, own, start) in enumerate(batch.windows):
            own.add(start, weights, {name: values[row] for name, values in outputs.items()})
        while unfinished and not unfinished[0].missing:
            yield unfinished.popleft().result()


class _Batch(NamedTuple):
    size: int
    length: int
    since: int  # the frames of all recordings before its first
    windows: list[tuple[Any, WindowSum, int]]


def _batches(
    windows: Windows,
    recordings: Iterable[tuple[Any, int]],
    batch_frames: int,
    sums: deque[WindowSum],
) -> Iterator[_Batch]:
    """Group windows of one shape, and append each recording's empty sum to `sums`."""
    waiting: dict[tuple[int, int], _Batch] = {}
    seen, long = 0, 16 * batch_frames
    for recording, n_frames in recordings:
        starts, length = windows.starts(n_frames), windows.length_for(n_frames)
        sums.append(own := WindowSum(n_frames, len(starts)))
        # A recurrent step costs about the same for few windows as for many.
        size = max(1, batch_frames * (LONG_BATCHES if n_frames > long else 1) // length)
        for start in starts.tolist():
            batch = waiting.setdefault((size, length), _Batch(size, length, seen, []))
            batch.windows.append((recording, own, start))
            if len(batch.windows) == size:
                yield waiting.pop((size, length))
        seen += n_frames
        for shape in [shape for shape, batch in waiting.items() if seen - batch.since > long]:
            yield waiting.pop(shape)  # one short clip mustn't hold back hours of finished scores
    yield from waiting.values()
