"""From events to frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._utils import TOLERANCE, expand
from ..geometry import to_vector
from ._event import Event, Label


@dataclass(frozen=True)
class Spans:
    """One recording's labels as frame ranges, far smaller than a frames-by-classes matrix.

    A moving source takes one range for each row of its trajectory.
    """

    start: np.ndarray
    stop: np.ndarray
    column: np.ndarray
    direction: np.ndarray
    n_classes: int

    def activity(self, frames: np.ndarray) -> np.ndarray:
        """Return a boolean ``(len(frames), n_classes)`` matrix."""
        active = np.zeros((len(frames), self.n_classes), bool)
        rows, spans = self._covering(frames)
        active[rows, self.column[spans]] = True
        return active

    def directions(self, frames: np.ndarray) -> np.ndarray:
        """Return ``(len(frames), n_classes, 3)`` unit vectors, zero where a class is silent."""
        vectors = np.zeros((len(frames), self.n_classes, 3), np.float32)
        rows, spans = self._covering(frames)
        vectors[rows, self.column[spans]] = self.direction[spans]
        return vectors

    def _covering(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(frames, kind="stable")
        ordered = frames[order]
        spans, ranks = expand(*np.searchsorted(ordered, [self.start, self.stop]))
        return order[ranks], spans


def to_spans(
    events: Sequence[Event], classes: Sequence[Label], frame_rate: float, n_frames: int
) -> Spans:
    """An event covers the frames centred within it, or else the one nearest frame."""
    columns = {label: column for column, label in enumerate(classes)}
    rows = []
    for event in events:
        start, stop = np.ceil((np.array([event.onset, event.offset]) - TOLERANCE) * frame_rate)
        if start >= stop:
            start = round((event.onset + event.offset) / 2 * frame_rate)
            start -= start == n_frames
            stop = start + 1
        path = event.trajectory or [(event.onset, event.azimuth or 0.0, event.elevation or 0.0)]
        turns = [np.ceil((time - TOLERANCE) * frame_rate) for time, _, _ in path[1:]]
        edges = np.clip([start, *turns, stop], start, stop)
        column = columns[event.label]
        rows += [(edges[k], edges[k + 1], column, az, el) for k, (_, az, el) in enumerate(path)]
    table = np.reshape(rows, (-1, 5))
    table[:, :2] = table[:, :2].clip(0, n_frames)
    table = table[table[:, 0] < table[:, 1]]
    starts, stops, indices = table[:, :3].astype(np.int64).T.copy()
    directions = to_vector(table[:, 3], table[:, 4]).astype(np.float32)
    return Spans(starts, stops, indices, directions, len(classes))
