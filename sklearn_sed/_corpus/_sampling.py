"""Drawing training frames for the detectors that look at one frame at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import Spans, merge_spans
from .._utils import expand
from ._corpus import Corpus, gaps_between


def class_ranges(
    corpus: Corpus, column: int, *, active: bool, same_files: bool = False
) -> np.ndarray:
    """Return disjoint rows of (start, stop), with frames numbered through the whole corpus.

    Background is where the class is known to be absent. With too little of that, it is all the
    audio outside the class's events, in which its other calls are a small part. Digital silence
    is left out.
    """
    ranges = [np.empty((0, 2))]
    firsts = np.cumsum(corpus.lengths) - corpus.lengths
    parts = zip(firsts, corpus.lengths, corpus.supervision, corpus.silences, strict=True)
    for first, length, labels, silence in parts:
        events = _of_class(labels.events, column)
        if not len(events) and (active or same_files):
            continue
        left_out = [silence, gaps_between(events, length) if active else events]
        if not active and labels.reviewed is not None and not corpus.lacks_background[column]:
            left_out.append(gaps_between(_of_class(labels.reviewed, column), length))
        ranges.append(first + gaps_between(merge_spans(np.vstack(left_out)), length))
    return np.concatenate(ranges).astype(np.int64)


def _of_class(spans: Spans, column: int) -> np.ndarray:
    return merge_spans(np.column_stack([spans.start, spans.stop])[spans.column == column])


def size_of(ranges: np.ndarray) -> int:
    return int((ranges[:, 1] - ranges[:, 0]).sum())


def draw_frames(ranges: np.ndarray, limit: int | None, rng: np.random.Generator) -> np.ndarray:
    """Return at most `limit` frames of the ranges, in order and evenly spread."""
    total = size_of(ranges)
    if limit is None or total <= limit:
        return expand(ranges[:, 0], ranges[:, 1])[1]
    ranks = ((np.arange(limit) + rng.random(limit)) * total / limit).astype(np.int64)
    ends = np.cumsum(ranges[:, 1] - ranges[:, 0])
    owner = np.searchsorted(ends, ranks, side="right")
    return ranges[owner, 1] - (ends[owner] - ranks)


def gather(corpus: Corpus, frames: np.ndarray, offsets: Sequence[int] = (0,)) -> np.ndarray:
    """Return standardized rows for ordered frames, each joined with its neighbours at `offsets`."""
    width = len(offsets) * corpus.layout.n_values
    rows = [np.empty((0, width), np.float32)]
    ends = np.cumsum(corpus.lengths)
    parts = np.split(frames, np.searchsorted(frames, ends[:-1]))
    for reader, end, part in zip(corpus.readers, ends, parts, strict=True):
        if len(part):
            near = (part[:, None] - (end - reader.length) + offsets).clip(0, reader.length - 1)
            rows.append(reader.vectors(near.ravel()).reshape(-1, width))
    return np.concatenate(rows)
