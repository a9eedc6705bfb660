"""Batches of crops, gathered and standardized as they are needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from torch import nn

from ..._corpus import Corpus, crop, gaps_between
from ..._utils import expand
from ..networks import strides_of
from ..tasks import MAX_SOURCES, Task
from ._augmentation import by_class
from ._augmenter import Augmenter, Target
from ._mining import HardNegatives
from ._plan import TrainingPlan

Batch = tuple[list[np.ndarray], Target]


class Batches:
    """Crops with their labels.

    Repeats of a recording's audio fill up a short crop and replace digital silence, so that neither
    is a cue. Such frames are not ``valid``.
    """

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
        heard = frames.copy()
        for row, index in enumerate(indices):
            if len(silences := corpus.silences[index]):
                heard[row] = _skip_silence(frames[row], silences, corpus.lengths[index])
        valid &= heard == frames
        streams = crop([corpus.readers[index] for index in indices], heard, self.strides)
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

    def _in_order(self, crops: np.ndarray, size: int) -> Iterator[Batch]:
        """Yield rows of (recording, first frame, end of its range), without augmentation."""
        for first in range(0, len(crops), size):
            indices, starts, ends = crops[first : first + size].T
            frames = starts[:, None] + np.arange(self.plan.block_frames)
            streams, target = self._gather(indices, frames, ends)
            self.corpus.layout.standardize(streams)
            yield streams, target


class ValidationBatches(Batches):
    """Every frame that counts in the loss, once and without augmentation."""

    def __len__(self) -> int:
        return -(-len(self._crops()) // self.plan.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        return self._in_order(self._crops(), self.plan.batch_size)

    def _crops(self) -> np.ndarray:
        ranges = self.corpus.labelled_ranges
        if self.negatives.any():
            ranges = np.vstack([ranges, self.corpus.unknown_ranges])
        return _tiled(ranges, self.plan.block_frames)


class TrainingBatches(Batches):
    """An epoch of random, augmented crops; new ones on each pass.

    `score` gives the network's current ``(batch, frames, classes)`` scores, for hard negatives.
    """

    def __init__(
        self,
        corpus: Corpus,
        network: nn.Module,
        task: Task,
        plan: TrainingPlan,
        seed: int,
        score: Callable[[list[np.ndarray]], np.ndarray],
    ) -> None:
        super().__init__(corpus, network, task, plan)
        self.rng, self.score, self.epoch = np.random.default_rng(seed), score, 0
        is_augmented = any(vars(plan.augment).values())
        self.augmenter = Augmenter(plan.augment, corpus, self.rng) if is_augmented else None
        near, background = corpus.split_background(plan.block_frames)
        self.background = _tiled(background, plan.block_frames)
        self.background[:, 2] = self.background[:, 2].clip(
            max=self.background[:, 1] + plan.block_frames
        )
        self.hard_negatives = HardNegatives(
            len(self.background), plan.max_epochs, bool(plan.warm_start)
        )
        ranges, self.weights = _crop_ranges(corpus, near, plan)
        self.ranges = np.vstack([ranges, self.background])

    def __len__(self) -> int:
        return self.plan.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        share, hard = self.plan.background_share, self.plan.hard_negatives
        if share * hard and len(self.background) and self.epoch in self.hard_negatives.epochs:
            self.hard_negatives.scan(self._top_scores, self.rng)
        self.epoch += 1
        sizes = self.background[:, 2] - self.background[:, 1]
        background = (1 - hard) * sizes / (sizes.sum() or 1) + hard * self.hard_negatives.weights()
        totals = np.cumsum(np.r_[(1 - share) * self.weights, share * background])
        return (self._draw(totals) for _ in range(len(self)))

    def _top_scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the highest score that any class has in some crops of the background."""
        tops = [
            (self.score(streams) * target["known"] * target["valid"][..., None]).max(axis=(1, 2))
            for streams, target in self._in_order(self.background[rows], 32)
        ]
        return np.concatenate(tops)

    def _draw(self, totals: np.ndarray) -> Batch:
        indices, frames = self._place(totals)
        streams, target = self._gather(indices, frames, self.corpus.lengths[indices])
        if self.augmenter:
            self.augmenter.change(streams, target, indices)
        self.corpus.layout.standardize(streams)
        if self.augmenter:
            self.augmenter.mask(streams, indices)
        return streams, target

    def _place(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each crop's recording and frame numbers, which may run past its end."""
        rng, size = self.rng, self.plan.batch_size
        indices, start, stop = self.ranges[np.searchsorted(totals, rng.random(size) * totals[-1])].T
        speeds = self.augmenter.speeds(indices) if self.augmenter else np.ones(size)
        offsets = np.rint(np.outer(speeds, np.arange(self.plan.block_frames))).astype(np.int64)
        spans = offsets[:, -1] + 1
        starts = rng.integers(start, stop) - rng.integers(spans)
        latest = np.maximum(0, self.corpus.lengths[indices] - spans)
        return indices, starts.clip(0, latest)[:, None] + offsets


def _crop_ranges(
    corpus: Corpus, labelled: np.ndarray, plan: TrainingPlan
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of (recording, start, stop) that a crop may touch, and how likely each is."""
    spans = [labels.events for labels in corpus.supervision]
    recording = np.repeat(np.arange(len(spans)), [len(events.start) for events in spans])
    start, stop, column = np.hstack([(s.start, s.stop, s.column) for s in spans])
    unknown, rest = corpus.unknown_ranges, 1 - plan.event_share
    kinds = [
        (rest * (1 - plan.unknown_share), labelled[:, 2] - labelled[:, 1]),
        (rest * plan.unknown_share, unknown[:, 2] - unknown[:, 1]),
        # Each class is sampled in proportion to the square root of its duration.
        (plan.event_share, (stop - start) / np.sqrt(corpus.active_frames[column])),
    ]
    weights = np.concatenate([share * sizes / (sizes.sum() or 1) for share, sizes in kinds])
    ranges = np.vstack([labelled, unknown, np.column_stack([recording, start, stop])])
    return ranges, weights / (weights.sum() or 1)


def _tiled(ranges: np.ndarray, length: int) -> np.ndarray:
    """Cover rows of (recording, start, stop) with crops: (recording, first frame, that stop)."""
    row, number = expand(0 * ranges[:, 1], -((ranges[:, 1] - ranges[:, 2]) // length))
    return ranges[row] + np.outer(number, [0, length, 0])


def _skip_silence(frames: np.ndarray, silences: np.ndarray, length: int) -> np.ndarray:
    """Replace the frames that lie in `silences` by a loop of the nearest audible stretch."""
    is_silent = np.searchsorted(silences.ravel(), frames, "right") % 2 == 1
    if not len(audible := gaps_between(silences, length)):
        return frames
    start, stop = audible[np.abs(audible.mean(axis=1) - frames[len(frames) // 2]).argmin()]
    return np.where(is_silent, start + (frames - start) % (stop - start), frames)
