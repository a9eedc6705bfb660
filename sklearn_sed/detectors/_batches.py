"""Random training batches, cropped and standardized as they are needed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import Streams
from ..features._augment import Augmenter, Crops
from ..nn._training import Batch
from ._corpus import Corpus

# The share of crops placed on an event, so that rare sounds in long recordings are seen at all.
EVENT_SHARE = 0.25


def crop(rows: Sequence[Streams], frames: np.ndarray) -> list[np.ndarray]:
    """Gather ``(batch, frames)`` frame numbers as ``(batch, channels, frames, bins)`` streams."""
    batch = []
    for column, stream in enumerate(rows[0]):
        _, bins, channels = stream.shape
        batch.append(np.empty((len(rows), channels, frames.shape[1], bins), np.float32))
        for target, streams, numbers in zip(batch[-1], rows, frames, strict=True):
            target[:] = streams[column].values.take(numbers, axis=0).transpose(2, 0, 1)
    return batch


class BatchSampler:
    """Each call returns a new batch. A short recording is repeated, and the repeats don't count."""

    def __init__(
        self, corpus: Corpus, size: int, length: int, seed: int, *, augment: bool, directions: bool
    ) -> None:
        self.corpus, self.size, self.length, self.directions = corpus, size, length, directions
        self.rng = np.random.default_rng(seed)
        self.augmenter = Augmenter(corpus.layout.recipes) if augment else None
        self.ends = np.cumsum(corpus.lengths)
        firsts = self.ends - corpus.lengths
        self.span_start = np.concatenate(
            [first + spans.start for first, spans in zip(firsts, corpus.spans, strict=True)]
        )
        self.span_length = np.concatenate([spans.stop - spans.start for spans in corpus.spans])
        columns = np.concatenate([spans.column for spans in corpus.spans])
        # Halfway between every frame alike and every class alike.
        self.span_odds = np.cumsum(self.span_length / np.sqrt(corpus.active_frames[columns]))

    def __call__(self) -> Batch:
        indices, frames, valid = self._place()
        spans = [self.corpus.spans[index] for index in indices]
        crops = Crops(
            crop([self.corpus.rows[index] for index in indices], frames),
            np.array([s.activity(f) for s, f in zip(spans, frames, strict=True)], np.float32),
            np.array([s.directions(f) for s, f in zip(spans, frames, strict=True)])
            if self.directions
            else None,
        )
        if self.augmenter:
            self.augmenter(crops, self.rng)
        self.corpus.layout.standardize(crops.streams)
        if self.augmenter:
            self.augmenter.mask(crops, self.rng)
        target = {"valid": valid.astype(np.float32), "activity": crops.activity}
        if crops.direction is not None:
            target["direction"] = crops.direction
        return crops.streams, target

    def _place(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each crop's recording, its frame numbers, and which of them aren't padding."""
        rng, size = self.rng, self.size
        anchors = rng.integers(self.ends[-1], size=size)
        if len(self.span_odds):
            chosen = np.searchsorted(self.span_odds, rng.random(size) * self.span_odds[-1])
            on_event = self.span_start[chosen] + rng.integers(self.span_length[chosen])
            anchors = np.where(rng.random(size) < EVENT_SHARE, on_event, anchors)
        indices = np.searchsorted(self.ends, anchors, side="right")
        lengths = self.corpus.lengths[indices]
        speeds = self.augmenter.speeds(rng, size) if self.augmenter else np.ones(size)
        steps = np.rint(np.outer(speeds, np.arange(self.length))).astype(np.int64)
        reach = steps[:, -1] + 1
        starts = anchors - (self.ends[indices] - lengths) - rng.integers(reach)
        frames = starts.clip(0, np.maximum(0, lengths - reach))[:, None] + steps
        return indices, frames % lengths[:, None], frames < lengths[:, None]
