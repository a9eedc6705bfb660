"""Where a network's windows lie in a recording, and how their outputs are averaged.

Like those of `_alignment`, these methods take arrays or, with ``xp=torch``, tensors.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from ._alignment import Array, Count

# Lists of candidate directions can't be averaged, so a frame's class takes them from the best
# window that has any.
NOT_AVERAGED = frozenset(["peaks"])


@dataclass(frozen=True)
class Windows:
    """Overlapping windows of `length` frames, one every `hop`, numbered from 0.

    The last window is moved back to end with the recording. A recording of at most `shortest`
    frames gets one window of that length, and is repeated to fill it. `causal` windows are never
    moved or shortened, so that a frame's score doesn't depend on where the audio ends.
    """

    length: int
    hop: int
    shortest: int
    causal: bool = False

    def length_for(self, n_frames: Count) -> Count | int:
        if self.causal or self.shortest == self.length:
            return self.length
        return self.length - (n_frames <= self.shortest) * (self.length - self.shortest)

    def last_start(self, n_frames: Count) -> Count:
        if self.causal:
            return (n_frames - 1) // self.hop * self.hop
        return (n_frames > self.length) * (n_frames - self.length)

    def count(self, n_frames: Count) -> Count:
        return (self.last_start(n_frames) + self.hop - 1) // self.hop + 1

    def count_within(self, n_frames: int) -> int:
        """Return how many windows lie wholly within the first `n_frames` of a longer recording."""
        return max(0, (n_frames - self.length) // self.hop + 1)

    def frames(self, numbers: Array, n_frames: Count, xp: ModuleType = np) -> Array:
        """Return the ``(windows, length)`` frame numbers that fill these windows."""
        starts = xp.minimum(numbers * self.hop, self.last_start(n_frames))
        frames = starts[:, None] + xp.arange(self.length_for(n_frames))
        return xp.minimum(frames, n_frames - 1) if self.causal else frames % n_frames

    def average(
        self,
        outputs: Mapping[str, Array],
        frames: Array,
        n_frames: Count,
        first: int = 0,
        xp: ModuleType = np,
    ) -> dict[str, Array]:
        """Return the weighted mean of the windows' outputs at each of `frames`.

        Each output has the shape ``(windows, length, ...)``, and starts with window `first`.
        A window's weight is highest where it has the most context, so its edges don't show.
        """
        length = self.length_for(n_frames)
        # These are ``(candidates, frames)``: the few windows that may cover each frame.
        latest = xp.minimum(frames // self.hop + 1, self.count(n_frames) - 1)
        numbers = latest + xp.arange(-math.ceil(self.length / self.hop), 1)[:, None]
        offsets = frames - xp.minimum(numbers * self.hop, self.last_start(n_frames))
        covers = (numbers >= 0) & (offsets >= 0) & (offsets < length)
        rows = ((numbers - first) * length + offsets) * covers
        position = (xp.asarray(offsets, dtype=xp.float32) + 0.5) / length
        weights = (position if self.causal else xp.sin(math.pi * position)) ** 2 * covers
        averaged = {}
        for name, values in outputs.items():
            flat: Array = values.reshape(-1, *values.shape[2:])
            if name in NOT_AVERAGED:
                has_any = (flat[:, :, 0, 0] != 0)[rows] & covers[..., None]
                best = (weights[..., None] + has_any).argmax(0)
                chosen = rows[best, xp.arange(frames.shape[0])[:, None]]
                averaged[name] = flat[chosen, xp.arange(flat.shape[1])]
            else:
                spread = weights[(..., *[None] * (flat.ndim - 1))]
                averaged[name] = (flat[rows] * spread).sum(0) / spread.sum(0)
        return averaged
