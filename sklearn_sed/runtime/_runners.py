"""Running a detector over frames as they arrive. A whole recording arrives in one chunk."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from .._utils import Mapper
from ._buffer import Outputs, concatenated
from ._windows import Windows

BATCH_FRAMES = 2048
LONG_RECORDING = 16  # batches
LONG_BATCHES = 4  # times as large, for a long recording
_HELD_FRAMES = 8192  # of windows' outputs, before they are averaged
Source = TypeVar("Source")
ScoreFrames = Callable[[np.ndarray], Outputs]  # of ``(windows, length)`` frame numbers


class FrameRunner:
    """Runs a detector that scores each frame from `lookahead` frames on either side."""

    def __init__(self, lookahead: int) -> None:
        self.lookahead, self.done = lookahead, 0

    @property
    def first_needed(self) -> int:
        return self.done - self.lookahead

    def advance(self, score: ScoreFrames, n_frames: int, last: bool) -> Outputs:
        """Return the outputs of the new frames that later ones can't change."""
        frames = np.arange(self.done, n_frames - (0 if last else self.lookahead))
        if len(frames) == 0:
            return {}
        self.done += len(frames)
        return {name: values[0] for name, values in score(frames[None]).items()}


class WindowRunner:
    """Runs a network on one recording: says which windows are due, and averages their outputs."""

    def __init__(self, windows: Windows, apply: Mapper = map) -> None:
        self.windows, self._apply = windows, apply
        # The last window is moved back to end with the audio, which may end at any time.
        self.lookahead = 0 if windows.causal else windows.length
        self.n_frames = self.done = self.n_missing = 0
        self._first = 0  # the number of the first window in `_held`
        self._held: list[Outputs] = []
        self._averaged: list[Outputs] = []
        self._reaches_end = False

    @property
    def first_needed(self) -> int:
        return self.n_frames - self.windows.length

    def advance(self, score: ScoreFrames, n_frames: int, last: bool) -> Outputs:
        """Return the outputs of the new frames that later ones can't change."""
        frames = self.due(n_frames, last)
        size = max(1, BATCH_FRAMES // frames.shape[1])
        batches = (frames[k : k + size] for k in range(0, len(frames), size))
        for batch in self._apply(score, batches):
            for row in range(len(batch["values"])):
                self.add(batch, row)
        return self.take()

    def due(self, n_frames: int, last: bool) -> np.ndarray:
        """Return the frame numbers of the windows to run, now that there are `n_frames`."""
        windows = self.windows
        if windows.causal:  # incomplete windows were right so far, and now run again
            self._held.clear()
        self.n_frames, self._reaches_end = n_frames, last or windows.causal
        stop = windows.count(n_frames) if self._reaches_end else windows.count_within(n_frames)
        numbers = np.arange(self._first + len(self._held), stop if n_frames > self.done else 0)
        self.n_missing = len(numbers)
        return windows.frames(numbers, n_frames)

    def add(self, batch: Outputs, row: int) -> None:
        """Take the next window that is due, from one row of a batch's outputs."""
        self._held.append({name: values[row] for name, values in batch.items()})
        self.n_missing -= 1
        if len(self._held) * self.windows.length > _HELD_FRAMES:
            self._average()

    def take(self) -> Outputs:
        """Return the outputs of the frames that no further window can change."""
        self._average()
        parts, self._averaged = self._averaged, []
        return concatenated(parts)

    def _average(self) -> None:
        windows, stop = self.windows, self.n_frames
        if self.n_missing or not self._reaches_end:
            stop = min((self._first + len(self._held)) * windows.hop, windows.last_start(stop))
        if stop <= self.done:
            return
        held = {name: np.array([part[name] for part in self._held]) for name in self._held[0]}
        if self._first == 0 and len(self._held) == 1:  # a short clip has nothing to average
            self._averaged.append({name: rows[0, self.done : stop] for name, rows in held.items()})
        else:
            frames = np.arange(self.done, stop)
            self._averaged.append(windows.average(held, frames, self.n_frames, self._first))
        del self._held[: windows.count_within(stop) - self._first]
        self.done, self._first = stop, windows.count_within(stop)


_Batch = list[tuple[Source, WindowRunner, np.ndarray]]  # a recording and frames for each window


def run_windows(
    windows: Windows,
    recordings: Iterable[tuple[Source, int]],
    run: Callable[[list[Source], np.ndarray], Outputs],
    batch_frames: int = BATCH_FRAMES,
    apply: Mapper = map,
    shares: bool = True,
) -> Iterator[Outputs]:
    """Yield the outputs for each (recording, frame count), in order.

    `run` maps a recording for each window, and ``(windows, length)`` frame numbers, to outputs
    with those two axes first. Short recordings share a batch. A batch is padded to a size that
    follows from each of its recordings alone, so a score never depends on the other recordings.
    Without `shares`, each recording has batches of its own, and so none is padded.
    """
    unfinished: deque[WindowRunner] = deque()

    def batches() -> Iterator[tuple[int, _Batch[Source]]]:
        # For each shape, the frames seen before its batch began, and that batch.
        waiting: dict[tuple[int, int], tuple[int, _Batch[Source]]] = {}
        seen, long = 0, LONG_RECORDING * batch_frames
        for source, n_frames in recordings:
            unfinished.append(runner := WindowRunner(windows))
            # A recurrent step costs about the same for few windows as for many.
            budget = batch_frames * (LONG_BATCHES if n_frames > long else 1)
            for frames in runner.due(n_frames, last=True):
                size = max(1, budget // len(frames))
                _, batch = waiting.setdefault((size, len(frames)), (seen, []))
                batch.append((source, runner, frames))
                if len(batch) == size:
                    yield size, waiting.pop((size, len(frames)))[1]
            seen += n_frames
            patience = long if shares else 0
            for shape in [key for key, (since, _) in waiting.items() if seen - since > patience]:
                yield shape[0], waiting.pop(shape)[1]  # a clip mustn't hold back hours of scores
        yield from ((size, batch) for (size, _), (_, batch) in waiting.items())

    def work(item: tuple[int, _Batch[Source]]) -> tuple[_Batch[Source], Outputs]:
        size, batch = item
        sources, _, frames = zip(*batch, *batch[-1:] * (size - len(batch)) * shares, strict=True)
        return batch, run(list(sources), np.array(frames))

    for batch, outputs in apply(work, batches()):
        for row, (_, runner, _) in enumerate(batch):
            runner.add(outputs, row)
        while unfinished and not unfinished[0].n_missing:
            yield unfinished.popleft().take()
