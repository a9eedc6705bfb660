"""A recording's labels converted from seconds to frames, for training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._utils import TOLERANCE, expand
from ..geometry import to_vector
from ._event import Event, Label
from ._events import Events


@dataclass(frozen=True)
class Spans:
    """Ranges of frames, each of one class: far smaller than a frames-by-classes matrix."""

    start: np.ndarray
    stop: np.ndarray
    column: np.ndarray

    def covering(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs (index into `frames`, index of a span that covers it), as two arrays."""
        order = np.argsort(frames, kind="stable")
        spans, ranks = expand(*np.searchsorted(frames[order], [self.start, self.stop]))
        return order[ranks], spans

    def widened(self, frames: int) -> Spans:
        return Spans(self.start - frames, self.stop + frames, self.column)

    def matrix(self, frames: np.ndarray, n_classes: int) -> np.ndarray:
        covered = np.zeros((len(frames), n_classes), bool)
        rows, spans = self.covering(frames)
        covered[rows, self.column[spans]] = True
        return covered


@dataclass(frozen=True)
class Supervision:
    """One recording's labels, as training uses them.

    `events` has a range for each event, or for each row of a trajectory, and `places` has its
    x, y, z and distance. `reviewed` has the ranges in which a class's labels are complete, or is
    None if they all are. `tags` marks the classes that occur at unknown times.
    """

    events: Spans
    places: np.ndarray
    reviewed: Spans | None
    tags: np.ndarray

    def activity(self, frames: np.ndarray) -> np.ndarray:
        """Return a boolean ``(len(frames), n_classes)`` matrix."""
        return self.events.matrix(frames, len(self.tags))

    def known(self, frames: np.ndarray) -> np.ndarray:
        """Return the mask of labelled frames. Outside it, False in :meth:`activity` is unknown."""
        if self.reviewed is None:
            return np.ones((len(frames), len(self.tags)), bool)
        return self.reviewed.matrix(frames, len(self.tags)) | self.activity(frames)

    def most_at_once(self) -> int:
        """Return the most simultaneous events of one class."""
        spans = self.events
        edges, steps = np.r_[spans.stop, spans.start], np.repeat([-1, 1], len(spans.start))
        order = np.lexsort((steps, edges, np.tile(spans.column, 2)))
        return int(np.cumsum(steps[order]).max(initial=0))

    def sources(self, frames: np.ndarray, most: int) -> np.ndarray:
        """Return x, y, z and distance as ``(len(frames), n_classes, most, 4)``; 0 for no source."""
        places = np.zeros((len(frames), len(self.tags), most, 4), np.float32)
        rows, spans = self.events.covering(frames)
        cells = rows * len(self.tags) + self.events.column[spans]
        order = np.argsort(cells, kind="stable")
        cells, spans = cells[order], spans[order]
        slots = np.arange(len(cells)) - np.searchsorted(cells, cells)
        fits = slots < most
        places.reshape(-1, most, 4)[cells[fits], slots[fits]] = self.places[spans[fits]]
        return places


def supervise(
    events: Events, classes: Sequence[Label], frame_rate: float, n_frames: int
) -> Supervision:
    """Convert labels from seconds to frames, leaving out classes that are not in `classes`."""
    columns = {label: column for column, label in enumerate(classes)}
    rows = [np.empty((0, 6))]
    rows += [_rows(e, columns[e.label], frame_rate, n_frames) for e in events if e.label in columns]
    spans, places = _spans(np.concatenate(rows), n_frames)
    directions = to_vector(*np.nan_to_num(places[:, :2]).T)
    places = np.column_stack([directions, np.nan_to_num(places[:, 2])]).astype(np.float32)
    reviewed = None
    if not events.is_complete:
        ranges = [
            (*_frame_range(start, stop, frame_rate, n_frames), column)
            for label, column in columns.items()
            for start, stop in events.reviewed_for(label)
            if stop > start
        ]
        reviewed, _ = _spans(np.reshape(ranges, (-1, 3)), n_frames)
    untimed = events.untimed
    return Supervision(spans, places, reviewed, np.array([c in untimed for c in classes], bool))


def _frame_range(onset: float, offset: float, rate: float, n_frames: int) -> tuple[float, float]:
    """A span covers the frames centred within it, or else the one nearest frame."""
    start, stop = np.ceil((np.array([onset, offset]) - TOLERANCE) * rate)
    if start >= stop:
        start = round((onset + offset) / 2 * rate)
        start -= start == n_frames
        stop = start + 1
    return start, stop


def _rows(event: Event, column: int, rate: float, n_frames: int) -> np.ndarray:
    """Return (start, stop, column, azimuth, elevation, distance) for each step of its path."""
    start, stop = _frame_range(event.onset, event.offset, rate, n_frames)
    path = event.path()
    edges = np.clip([start, *np.ceil((path[1:, 0] - TOLERANCE) * rate), stop], start, stop)
    return np.column_stack([edges[:-1], edges[1:], [column] * len(path), path[:, 1:]])


def _spans(table: np.ndarray, n_frames: int) -> tuple[Spans, np.ndarray]:
    """Keep the rows that lie within the recording; return their spans and their other columns."""
    table[:, :2] = table[:, :2].clip(0, n_frames)
    table = table[table[:, 0] < table[:, 1]]
    return Spans(*table[:, :3].astype(np.int64).T.copy()), table[:, 3:]
