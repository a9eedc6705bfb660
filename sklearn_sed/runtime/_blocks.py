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
        hops = self.n_samples // self.reach.hop
        stop = hops - self.reach.after + 1
        if self.reach.at_once:
            stop += -stop % self.reach.period
        return stop - self.done if hops >= self.reach.start else 0

    def add(self, chunk: np.ndarray) -> None:
        self._chunks.append(chunk)
        self.n_samples += chunk.shape[1]

    def take(self, *, last: bool = False) -> Block:
        """Return the frames that are ready or, after the last chunk, all that remain."""
        hop, before, _, period, *_ = self.reach
        stop = 1 + self.n_samples // hop if last else self.done + self.ready
        # Into a new array, which also undoes the interleaving of channels read from a file.
        held = np.empty((len(self._chunks[0]), self.n_samples - self._first * hop), np.float32)
        np.concatenate(self._chunks, axis=1, out=held)
        block = Block(held, slice(self.done - self._first, stop - self._first))
        first = max(self._first, (stop - before) // period * period)
        self._chunks = [held[:, (first - self._first) * hop :].copy()]
        self.done, self._first = stop, first
        return block
