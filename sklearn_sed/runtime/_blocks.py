"""Cutting audio into overlapping blocks whose frames equal those of the whole."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Reach(NamedTuple):
    """How far a frame's value depends on the audio around it.

    Frame ``k`` lies on sample ``k * hop``. It needs `before` and `after` more frames' worth of
    audio, and a block that starts on a multiple of `period` frames. The first frames also need
    the first `start` frames' worth. With `at_once`, a period's frames need no later audio than its
    first one does, so they are returned together.
    """

    hop: int
    before: int
    after: int
    period: int = 1
    start: int = 0
    at_once: bool = False

    def n_frames(self, n_samples: int, last: bool) -> int:
        """Return how many frames later audio can't change, or all if there is no more."""
        hops = n_samples // self.hop
        if last:
            return 1 + hops
        stop = hops - self.after + 1
        return 0 if hops < self.start else stop + (-stop % self.period if self.at_once else 0)

    def block_start(self, frame: int) -> int:
        """Return the frame on which a block must start to give this one and those after it."""
        return max(0, (frame - self.before) // self.period * self.period)


class Block(NamedTuple):
    """Samples, and which of their frames have enough context to be kept."""

    samples: np.ndarray
    keep: slice


class Blocks:
    """Collects ``(channels, n)`` chunks, and forgets what no later frame needs."""

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.done = 0  # frames returned so far
        self.n_samples = 0
        self._first = 0  # the frame on the first sample that is held
        self._chunks: list[np.ndarray] = []

    @property
    def ready(self) -> int:
        """The number of new frames that later audio can't change."""
        return self.reach.n_frames(self.n_samples, last=False) - self.done

    def add(self, chunk: np.ndarray) -> None:
        self._chunks.append(chunk)
        self.n_samples += chunk.shape[1]

    def take(self, *, last: bool = False) -> Block:
        """Return the frames that are ready or, after the last chunk, all that remain."""
        hop, stop = self.reach.hop, self.reach.n_frames(self.n_samples, last)
        # Into a new array, which also undoes the interleaving of channels read from a file.
        held = np.empty((len(self._chunks[0]), self.n_samples - self._first * hop), np.float32)
        np.concatenate(self._chunks, axis=1, out=held)
        block = Block(held, slice(self.done - self._first, stop - self._first))
        first = max(self._first, self.reach.block_start(stop))
        self._chunks = [held[:, (first - self._first) * hop :].copy()]
        self.done, self._first = stop, first
        return block
