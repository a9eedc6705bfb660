"""Batches of crops, gathered and standardized as they are needed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from torch import nn

from ..._corpus import Corpus, class_spreads, crop, valid_symmetries
from ..._utils import expand
from ..networks import strides_of
from ..tasks import Target, Task
from ._augment import Augmenter

Batch = tuple[list[np.ndarray], Target]
# The share of crops placed on an event, so that rare sounds in long recordings are seen at all.
EVENT_SHARE = 0.25


class _Crops:
    """Crops of `length` frames. A short recording is repeated, and the repeats don't count."""

    def __init__(
        self, corpus: Corpus, network: nn.Module, task: Task, size: int, length: int
    ) -> None:
        self.corpus, self.network, self.task = corpus, network, task
        self.size, self.length = size, length
        self.strides = strides_of(network, len(corpus.layout.streams))

    def _gather(self, indices: np.ndarray, frames: np.ndarray, ends: np.ndarray) -> Batch:
        valid, frames = frames < ends[:, None], frames % self.corpus.lengths[indices, None]
        streams = crop([self.corpus.readings[index] for index in indices], frames, self.strides)
        return streams, self.task.target(self.network, self.corpus, indices, frames, valid)


class ValidationBatches(_Crops):
    """Every frame that teaches something, once and unchanged."""

    def __iter__(self) -> Iterator[Batch]:
        recording, start, stop = self.corpus.useful_ranges.T
        owner, number = expand(0 * start, -((start - stop) // self.length))
        for first in range(0, len(owner), self.size):
            own, numbers = owner[first : first + self.size], number[first : first + self.size]
            frames = (start[own] + numbers * self.length)[:, None] + np.arange(self.length)
            streams, target = self._gather(recording[own], frames, stop[own])
            self.corpus.layout.standardize(streams)
            yield streams, target


class BatchSampler(_Crops):
    """Each call returns a new batch of random crops."""

    def __init__(
        self,
        corpus: Corpus,
        network: nn.Module,
        task: Task,
        size: int,
        length: int,
        *,
        seed: int,
        augment: bool,
    ) -> None:
        super().__init__(corpus, network, task, size, length)
        self.rng = np.random.default_rng(seed)
        self.augmenter = None
        if augment:
            self.augmenter = Augmenter(corpus.layout.recipes, valid_symmetries(corpus), task)
            self.spreads = _spreads_by_recording(corpus)
        spans = [known.events for known in corpus.supervision]
        recording = np.repeat(np.arange(len(spans)), [len(own.start) for own in spans])
        start, stop, column = np.hstack([(own.start, own.stop, own.column) for own in spans])
        anywhere = corpus.useful_ranges
        self.ranges = np.vstack([anywhere, np.column_stack([recording, start, stop])])
        sizes = anywhere[:, 2] - anywhere[:, 1]
        # On events, halfway between every frame alike and every class alike.
        on_event = (stop - start) / np.sqrt(corpus.active_frames[column])
        share = EVENT_SHARE * (1 + corpus.lacks_background.any())
        self.odds = np.cumsum(
            np.r_[(1 - share) * sizes / sizes.sum(), share * on_event / (on_event.sum() or 1)]
        )

    def __call__(self) -> Batch:
        indices, frames = self._place()
        streams, target = self._gather(indices, frames, self.corpus.lengths[indices])
        if self.augmenter:
            self.augmenter(streams, target, self.spreads[indices], self.rng)
        self.corpus.layout.standardize(streams)
        if self.augmenter:
            self.augmenter.mask(streams, self.spreads[indices], self.rng)
        return streams, target

    def _place(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each crop's recording and frame numbers, which may run past its end."""
        rng, size = self.rng, self.size
        indices, start, stop = self.ranges[
            np.searchsorted(self.odds, rng.random(size) * self.odds[-1])
        ].T
        speeds = self.augmenter.speeds(rng, size) if self.augmenter else np.ones(size)
        steps = np.rint(np.outer(speeds, np.arange(self.length))).astype(np.int64)
        reach = steps[:, -1] + 1
        starts = rng.integers(start, stop) - rng.integers(reach)
        latest = np.maximum(0, self.corpus.lengths[indices] - reach)
        return indices, starts.clip(0, latest)[:, None] + steps


def _spreads_by_recording(corpus: Corpus) -> np.ndarray:
    """Return the least spreads among each recording's classes; among all if it has none."""
    spreads = class_spreads(corpus)
    own = [np.r_[known.events.column, np.flatnonzero(known.tags)] for known in corpus.supervision]
    return np.array(
        [(spreads[columns] if len(columns) else spreads).min(axis=0) for columns in own]
    )
