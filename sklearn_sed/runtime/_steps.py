"""Running a causal network that carries its state, so that no frame is computed again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .._utils import Mapper
from ._alignment import Array, Count
from ._buffer import Outputs, concatenated
from ._runners import BATCH_FRAMES
from ._windows import Windows

CHUNK_STEPS = 512  # at a time, so that memory doesn't grow with the audio
# From ``(windows, context + n)`` frame numbers and a state, to ``values`` and the new ``state``.
ScoreSteps = Callable[[np.ndarray, np.ndarray], Outputs]


class Steps(NamedTuple):
    """How such a network reads frames.

    It takes whole steps of `size` frames, with the `context` frames before them, and returns as
    many scores, for `delay` frames earlier. Its state has `state_size` values, and starts as zeros.

    It forgets a frame after `memory` more, and scores audio alike when that is moved by `period`
    frames. A network whose `memory` is 0 never forgets, and runs in windows.
    """

    size: int
    delay: int
    context: int
    state_size: int
    memory: int
    period: int

    def stop(self, n_frames: Count) -> Count:
        """Return how many frames it must read to score all of a recording's."""
        return (n_frames + self.delay + self.size - 1) // self.size * self.size

    def frames(self, start: int, stop: Count, n_frames: Count, xp: ModuleType = np) -> Array:  # type: ignore[type-var]
        """Return the frame numbers to give it. Past the recording's ends, those frames repeat."""
        return xp.minimum(xp.arange(start - self.context, stop).clip(min=0), n_frames - 1)


class StepRunner:
    """Runs the network over one recording, with one state from start to end."""

    def __init__(self, steps: Steps) -> None:
        self.steps, self.lookahead, self.done = steps, steps.delay + steps.size - 1, 0
        self._n_read, self._state = 0, np.zeros((1, steps.state_size), np.float32)

    @property
    def first_needed(self) -> int:
        return min(self.done, self._n_read - max(1, self.steps.context))

    def advance(self, score: ScoreSteps, n_frames: int, last: bool) -> Outputs:
        """Return the outputs of the new frames that later ones can't change."""
        steps, parts = self.steps, []
        end = steps.stop(n_frames) if last else n_frames - n_frames % steps.size
        while (start := self._n_read) < end:
            self._n_read = min(end, start + CHUNK_STEPS * steps.size)
            outputs = score(steps.frames(start, self._n_read, n_frames)[None], self._state)
            self._state, first = outputs["state"], start - steps.delay
            if len(values := outputs["values"][0, self.done - first : n_frames - first]):
                parts.append({"values": values})
                self.done += len(values)
        return concatenated(parts)


@dataclass
class _Window:
    """A window from frame `start`, whose first `n_read` frames have their `values`."""

    start: int
    state: np.ndarray
    n_read: int = 0
    values: np.ndarray | None = None


class WindowStepRunner:
    """Runs the network, which has no delay, in causal windows that each carry their own state."""

    def __init__(self, steps: Steps, windows: Windows, apply: Mapper = map) -> None:
        self.steps, self.windows, self._apply = steps, windows, apply
        self.lookahead, self.done = steps.size - 1, 0
        self._first, self._held = 0, list[_Window]()  # the number of the first one held

    @property
    def first_needed(self) -> int:
        return self.done - self.steps.context

    def advance(self, score: ScoreSteps, n_frames: int, last: bool) -> Outputs:
        """Return the outputs of the new frames that later ones can't change."""
        windows, held = self.windows, self._held
        for number in range(self._first + len(held), windows.count(n_frames) if n_frames else 0):
            held.append(_Window(number * windows.hop, np.zeros(self.steps.state_size, np.float32)))
        list(self._apply(lambda batch: self._run(score, *batch), self._due(n_frames, last)))
        stop = min([n_frames, *(w.start + w.n_read for w in held if w.n_read < windows.length)])
        if stop <= self.done:
            return {}
        values = {"values": np.array([w.values for w in held if w.start < stop])}
        outputs = windows.average(values, np.arange(self.done, stop), stop, self._first)
        del held[: windows.count_within(stop) - self._first]
        self.done, self._first = stop, windows.count_within(stop)
        return outputs

    def _due(self, n_frames: int, last: bool) -> list[tuple[list[_Window], int]]:
        """Return batches of windows, each with the number of frames that all of them read next."""
        length, by_count = self.windows.length, defaultdict(list)
        for window in self._held:
            stop = min(length, n_frames - window.start)
            if stop < length and not last:
                stop -= stop % self.steps.size
            if stop > window.n_read:
                by_count[stop - window.n_read].append(window)
        size = max(1, BATCH_FRAMES // length)
        return [
            (alike[k : k + size], count)
            for count, alike in by_count.items()
            for k in range(0, len(alike), size)
        ]

    def _run(self, score: ScoreSteps, batch: list[_Window], count: int) -> None:
        offsets = np.arange(-self.steps.context, count)
        frames = np.array([w.start + (w.n_read + offsets).clip(min=0) for w in batch])
        outputs = score(frames, np.array([window.state for window in batch]))
        for window, values, state in zip(batch, outputs["values"], outputs["state"], strict=True):
            if window.values is None:
                window.values = np.zeros((self.windows.length, values.shape[1]), np.float32)
            window.values[window.n_read : window.n_read + count] = values
            window.n_read, window.state = window.n_read + count, state
