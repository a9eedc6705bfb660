"""Time spans of many (recording, class) cells, with vectorized unions and overlaps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils import MAX_EVENT_PAIRS, TOLERANCE, expand
from ..exceptions import InputError

POINT_LENGTH = 1e-7  # seconds given to a point label, so that it can overlap something


class SpanTable(NamedTuple):
    """One row for each span. Spans of different cells never overlap."""

    cell: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @property
    def length(self) -> np.ndarray:
        return self.stop - self.start

    def take(self, rows: np.ndarray) -> SpanTable:
        return SpanTable(self.cell[rows], self.start[rows], self.stop[rows])

    def widened(self, margin: float = 0.0) -> SpanTable:
        """Add a margin to both ends. A point label gets a tiny length."""
        stop = np.maximum(self.stop + margin, self.start + POINT_LENGTH)
        return SpanTable(self.cell, self.start - margin, stop)

    def union(self, other: SpanTable) -> SpanTable:
        """Return the time that either covers, disjoint and in order."""
        return SpanTable(*map(np.concatenate, zip(self, other, strict=True))).merged()

    def merged(self) -> SpanTable:
        """Join the rows that overlap or touch, and put them in order."""
        cell, start, stop = self
        # numpy orders complex numbers by real, then imaginary part: here by cell, then time.
        order = np.argsort(cell + 1j * start)
        cell, start, stop = cell[order], start[order], stop[order]
        reach = np.maximum.accumulate(cell + 1j * stop)  # the latest stop so far in each cell
        is_first = np.ones(len(cell), bool)
        is_first[1:] = cell[1:] + 1j * (start[1:] - TOLERANCE) > reach[:-1]
        return SpanTable(cell[is_first], start[is_first], reach.imag[np.roll(is_first, -1)])

    def overlaps(self, other: SpanTable) -> tuple[np.ndarray, np.ndarray, SpanTable]:
        """Return each overlapping pair: its row here, its row in `other`, and the shared time."""
        starts = other.cell + 1j * other.start
        order = np.argsort(starts)
        reach = np.maximum.accumulate((other.cell + 1j * other.stop)[order])
        rows, ranks = candidates(
            np.searchsorted(reach, self.cell + 1j * self.start, "right"),
            np.searchsorted(starts[order], self.cell + 1j * self.stop),
        )
        columns = order[ranks]
        start = np.maximum(self.start[rows], other.start[columns])
        stop = np.minimum(self.stop[rows], other.stop[columns])
        real = stop - start > 2 * TOLERANCE
        return rows[real], columns[real], SpanTable(self.cell[rows], start, stop).take(real)

    def seconds_in(self, disjoint: SpanTable) -> np.ndarray:
        """Return how long each span overlaps those of another table."""
        rows, _, shared = self.overlaps(disjoint)
        return np.bincount(rows, shared.length, len(self.cell))


def candidates(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (row, partner) pairs to compare; row i has partners first[i] to last[i]."""
    if np.maximum(last - first, 0).sum() > MAX_EVENT_PAIRS:
        raise InputError(
            f"More than the limit of {MAX_EVENT_PAIRS:,} pairs of events overlap, or start within "
            "a collar of each other. Remove repeated rows, or lower the collar."
        )
    return expand(first, last)
