"""Drawing training frames for the detectors that look at one frame at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._utils import expand
from ._corpus import Corpus


def class_ranges(
    corpus: Corpus, column: int, *, active: bool, same_files: bool = False
) -> np.ndarray:
    """Return disjoint rows of (start, stop), with frames numbered through the whole corpus."""
    ranges = []
    firsts = np.cumsum(corpus.lengths) - corpus.lengths
    for first, length, spans in zip(firsts, corpus.lengths, corpus.spans, strict=True):
        own = spans.column == column
        if not own.any() and (active or same_files):
            continue
        # With starts and stops sorted apart, a gap is wherever a stop precedes the next start.
        gaps = np.column_stack(
            [np.r_[0, np.sort(spans.stop[own])], np.r_[np.sort(spans.start[own]), length]]
        )
        gaps = gaps[gaps[:, 0] < gaps[:, 1]]
        ranges.append(first + (np.r_[0, gaps.ravel(), length].reshape(-1, 2) if active else gaps))
    return np.concatenate([np.empty((0, 2), np.int64), *ranges])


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
    for streams, length, end, part in zip(corpus.rows, corpus.lengths, ends, parts, strict=True):
        if len(part):
            near = (part[:, None] - (end - length) + offsets).clip(0, length - 1)
            rows.append(corpus.layout.vectors(streams, near.ravel()).reshape(-1, width))
    return np.concatenate(rows)
