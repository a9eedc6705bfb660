"""A recording's reference events, on the time grid of its frame scores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from .._core import Events, FrameScores, Label, merge_spans
from .._utils import TOLERANCE
from ..exceptions import InputError
from ._pairs import align, scored_classes
from ._types import EventLists, ScoreLists

ROUNDING_SHARE = 1e-6  # a share of a frame this small is a rounding error
_NONE = np.empty((0, 2))


def align_scores(
    y_true: EventLists, y_score: ScoreLists, labels: Iterable[Label] | None
) -> tuple[list[Events], list[FrameScores], list[Label]]:
    """Return the references, their scores, and the classes: by default those with an event."""
    names, references, items = align(y_true, y_score)
    scores = []
    for name, item in zip(names, items, strict=True):
        if not isinstance(item, FrameScores):
            raise InputError(f"This needs FrameScores from predict_proba, but {name} has none.")
        scores.append(item)
    timed = {event.label for events in references for event in events}
    return references, scores, scored_classes(labels, timed)


class FrameReference:
    """One recording's reference events and known time, as disjoint (start, stop) rows."""

    def __init__(self, reference: Events, scores: FrameScores) -> None:
        self.reference, self.scores, self.edges = reference, scores, scores.frame_edges()
        self.is_complete = reference.is_complete
        rows = defaultdict(list)
        for event in reference:
            rows[event.label].append((event.onset, event.offset))
        self._events = {label: self._merged(np.array(spans)) for label, spans in rows.items()}
        self._known: dict[Label, np.ndarray] = {}

    def events(self, label: Label) -> np.ndarray:
        """Return a class's events. Overlapping ones are merged, and a point fills its frame."""
        return self._events.get(label, _NONE)

    def known(self, label: Label) -> np.ndarray:
        if label not in self._known:
            spans = np.vstack([self.reference.reviewed_for(label), self.events(label)])
            self._known[label] = merge_spans(spans.clip(0, self.scores.duration))
        return self._known[label]

    def judged_scores(self, label: Label) -> np.ndarray:
        """Return a class's scores, with -1 for mostly unknown frames that touch no event."""
        values = self.scores.values[:, self.scores.classes.index(label)]
        if self.is_complete:
            return values
        return np.where(is_judged(self.edges, self.known(label), self.events(label)), values, -1)

    def is_reviewed(self, label: Label) -> np.ndarray:
        """Return which frames lie mostly where every event of a class is listed."""
        spans = self.reference.reviewed_for(label).clip(0, self.scores.duration)
        return _share(self.edges, spans) > 0.5 + ROUNDING_SHARE

    def active(self, label: Label) -> np.ndarray:
        """Return which frames lie mostly on a class's events, or hold the middle of one."""
        events = self.events(label)
        is_active = _share(self.edges, events) > 0.5 + ROUNDING_SHARE
        is_active[frame_at(self.edges, events.mean(axis=1))] = True
        return is_active

    def _merged(self, spans: np.ndarray) -> np.ndarray:
        is_point = spans[:, 1] - spans[:, 0] <= TOLERANCE
        if is_point.any():
            spans[is_point] = self.edges[frame_at(self.edges, spans[is_point, :1]) + np.arange(2)]
        return merge_overlapping(spans)


def frame_at(edges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the frame that each time lies in, or that begins with it."""
    last = max(0, int(np.searchsorted(edges, edges[-1])) - 1)
    return np.clip(np.searchsorted(edges, times + TOLERANCE) - 1, 0, last)


def merge_overlapping(spans: np.ndarray) -> np.ndarray:
    """Sort spans and join those that overlap. Unlike in merge_spans, touching ones stay two."""
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    is_apart = spans[1:, 0] >= reach[:-1]
    return np.column_stack([spans[np.r_[True, is_apart], 0], reach[np.r_[is_apart, True]]])


def is_judged(edges: np.ndarray, known: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Return which frames are mostly known, or touch an event."""
    is_known = _share(edges, known) > 0.5 + ROUNDING_SHARE
    return is_known | (_share(edges, events) > ROUNDING_SHARE)


def _share(edges: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return how much of each frame lies on disjoint spans, from 0 to 1."""
    return np.diff(_seconds_before(edges, spans)) / np.diff(edges).clip(TOLERANCE)


def seconds_on(spans: np.ndarray, disjoint: np.ndarray) -> np.ndarray:
    """Return how long each span overlaps the `disjoint` spans, which are in order."""
    before = _seconds_before(spans, disjoint)
    return before[:, 1] - before[:, 0]


def _seconds_before(times: np.ndarray, disjoint: np.ndarray) -> np.ndarray:
    """Return the total length of the disjoint spans up to each time."""
    if len(disjoint) == 0:
        return np.zeros(times.shape)
    covered = np.zeros(2 * len(disjoint) + 2)
    covered[2:] = np.repeat(np.cumsum(disjoint[:, 1] - disjoint[:, 0]), 2)
    return np.interp(times, disjoint.ravel(), covered[1:-1])
