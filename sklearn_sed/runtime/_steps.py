"""Running a causal network that carries its state, so that no frame is computed again."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ._alignment import Array, Count
from ._buffer import Outputs, concatenated

CHUNK_STEPS = 512  # at a time, so that memory doesn't grow with the audio
# From ``(windows, context + n)`` frame numbers and a state, to ``values`` and the new ``state``.
ScoreSteps = Callable[[np.ndarray, np.ndarray], Outputs]


class Steps(NamedTuple):
    """How such a network reads frames.

    It takes whole steps of `size` frames, with the `context` frames before them, and returns as
    many scores, for `delay` frames earlier. Its state has `state_size` values, and starts as zeros.
    """

    size: int
    delay: int
    context: int
    state_size: int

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
