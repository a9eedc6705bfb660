"""Batches of crops, gathered and standardized as they are needed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from torch import nn

from ..._corpus import Corpus, crop
from ..._utils import expand
from ..networks import strides_of
from ..tasks import MAX_SOURCES, Task
from ._augmentation import by_class
from ._augmenter import Augmenter, Target
from ._plan import TrainingPlan

Batch = tuple[list[np.ndarray], Target]


class Batches:
    """Crops with their labels. A short recording is repeated, and the repeats are not ``valid``."""

    def __init__(self, corpus: Corpus, network: nn.Module, task: Task, plan: TrainingPlan) -> None:
        self.corpus, self.plan = corpus, plan
        self.strides = strides_of(network, len(corpus.layout.streams))
        self.source_frames = task.source_frames(network, plan.block_frames)
        self.negatives = by_class(plan.unknown_as_negatives, 0, corpus.classes).astype(np.float32)

    def __iter__(self) -> Iterator[Batch]:
        raise NotImplementedError

    def _gather(self, indices: np.ndarray, frames: np.ndarray, ends: np.ndarray) -> Batch:
        corpus = self.corpus
        valid, frames = frames < ends[:, None], frames % corpus.lengths[indices, None]
        streams = crop([corpus.readers[index] for index in indices], frames, self.strides)
        crops = [(corpus.supervision[i], row) for i, row in zip(indices, frames, strict=True)]
        target = {
            "activity": np.array([labels.activity(row) for labels, row in crops]),
            "known": np.array([labels.known(row) for labels, row in crops]),
            "valid": valid,
            "tags": np.array([labels.tags for labels, _ in crops]),
            "tagged": corpus.tagged,
            "negatives": self.negatives,
        }
        if (wanted := self.source_frames) is not None:
            places = np.array([labels.sources(row[wanted], MAX_SOURCES) for labels, row in crops])
            # The second half of the slots is for the sources of a crop that is mixed in.
            target["sources"] = np.concatenate([places, np.zeros_like(places)], axis=3)
        return streams, target


class ValidationBatches(Batches):
    """Every frame that counts in the loss, once and without augmentation."""

    def __len__(self) -> int:
        return -(-len(self._crops()) // self.plan.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        crops, size = self._crops(), self.plan.batch_size
        for first in range(0, len(crops), size):
            indices, starts, ends = crops[first : first + size].T
            frames = starts[:, None] + np.arange(self.plan.block_frames)
            streams, target = self._gather(indices, frames, ends)
            self.corpus.layout.standardize(streams)
            yield streams, target

    def _crops(self) -> np.ndarray:
        """Return rows of (recording, first frame, end of its range)."""
        ranges, length = self.corpus.labelled_ranges, self.plan.block_frames
        if self.negatives.any():
            ranges = np.vstack([ranges, self.corpus.unknown_ranges])
        row, number = expand(0 * ranges[:, 1], -((ranges[:, 1] - ranges[:, 2]) // length))
        return ranges[row] + np.outer(number, [0, length, 0])


class TrainingBatches(Batches):
    """An epoch of random, augmented crops; new ones on each pass."""

    def __init__(
        self, corpus: Corpus, network: nn.Module, task: Task, plan: TrainingPlan, seed: int
    ) -> None:
        super().__init__(corpus, network, task, plan)
        self.rng = np.random.default_rng(seed)
        is_augmented = any(vars(plan.augment).values())
        self.augmenter = Augmenter(plan.augment, corpus, self.rng) if is_augmented else None
        self.ranges, weights = _crop_ranges(corpus, plan)
        self.cumulative_weights = np.cumsum(weights)

    def __len__(self) -> int:
        return self.plan.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        return (self._draw() for _ in range(len(self)))

    def _draw(self) -> Batch:
        indices, frames = self._place()
        streams, target = self._gather(indices, frames, self.corpus.lengths[indices])
        if self.augmenter:
            self.augmenter.change(streams, target, indices)
        self.corpus.layout.standardize(streams)
        if self.augmenter:
            self.augmenter.mask(streams, indices)
        return streams, target

    def _place(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each crop's recording and frame numbers, which may run past its end."""
        rng, size, totals = self.rng, self.plan.batch_size, self.cumulative_weights
        indices, start, stop = self.ranges[np.searchsorted(totals, rng.random(size) * totals[-1])].T
        speeds = self.augmenter.speeds(indices) if self.augmenter else np.ones(size)
        offsets = np.rint(np.outer(speeds, np.arange(self.plan.block_frames))).astype(np.int64)
        spans = offsets[:, -1] + 1
        starts = rng.integers(start, stop) - rng.integers(spans)
        latest = np.maximum(0, self.corpus.lengths[indices] - spans)
        return indices, starts.clip(0, latest)[:, None] + offsets


def _crop_ranges(corpus: Corpus, plan: TrainingPlan) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of (recording, start, stop) that a crop may touch, and how likely each is."""
    spans = [labels.events for labels in corpus.supervision]
    recording = np.repeat(np.arange(len(spans)), [len(events.start) for events in spans])
    start, stop, column = np.hstack([(s.start, s.stop, s.column) for s in spans])
    labelled, unknown = corpus.labelled_ranges, corpus.unknown_ranges
    rest = 1 - plan.event_share
    kinds = [
        (rest * (1 - plan.unknown_share), labelled[:, 2] - labelled[:, 1]),
        (rest * plan.unknown_share, unknown[:, 2] - unknown[:, 1]),
        # Each class is sampled in proportion to the square root of its duration.
        (plan.event_share, (stop - start) / np.sqrt(corpus.active_frames[column])),
    ]
    weights = np.concatenate([share * sizes / (sizes.sum() or 1) for share, sizes in kinds])
    return np.vstack([labelled, unknown, np.column_stack([recording, start, stop])]), weights
