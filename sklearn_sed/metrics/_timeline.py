"""Many recordings laid end to end on one time axis, so that PSDS counts a class in one pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .._core import Event, Events, FrameScores, Label, merge_spans
from .._utils import TOLERANCE, expand
from ._frame_reference import frame_at, is_judged, merge_overlapping

Output: TypeAlias = FrameScores | Events  # what a system says about one recording
UNDETECTED = -np.inf  # the score of time that no threshold detects
_POINT_SECONDS = 0.02  # a point's length where there is no frame for it to fill
_MARGIN = 1.0  # seconds between recordings


class Timeline:
    """The references on that axis. Spans are disjoint (start, stop) rows, in order."""

    def __init__(
        self, references: Sequence[Events], outputs: Sequence[Output], durations: np.ndarray
    ) -> None:
        self._references, self.durations = references, durations
        ends = np.array(list(map(max, durations, map(_end, references), map(_end, outputs))))
        #: Where each recording begins, and then where another would.
        self.starts = np.cumsum([0, *(ends + _MARGIN)])
        self._partial = [i for i, events in enumerate(references) if not events.is_complete]
        rows = defaultdict(list)
        for start, reference, output in zip(self.starts, references, outputs, strict=False):
            for event in reference:
                rows[event.label].append([start + time for time in _span(event, output)])
        self._events = {label: merge_overlapping(np.array(spans)) for label, spans in rows.items()}

    def recording_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, times, "right") - 1

    def events(self, label: Label) -> np.ndarray:
        """Return a class's reference events. Overlapping ones are merged."""
        return self._events.get(label, np.empty((0, 2)))

    def known(self, label: Label) -> np.ndarray:
        """Return the spans in which a class is known to be present or absent."""
        whole = np.column_stack([self.starts[:-1], self.starts[1:] - _MARGIN / 2])
        reviewed = [
            self.starts[i] + self._references[i].reviewed_for(label).clip(0, self.durations[i])
            for i in self._partial
        ]
        complete = np.delete(whole, self._partial, axis=0)
        return merge_spans(np.vstack([complete, *reviewed, self.events(label)]))

    def scores(
        self, label: Label, outputs: Sequence[Output], known: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a class's score as a step function: rising times, and the value between each two.

        Where the class is unknown, and between recordings, it is `UNDETECTED`.
        """
        placed = list(zip(self.starts.tolist(), outputs, strict=False))
        if isinstance(outputs[0], FrameScores):
            frames = [(start, item) for start, item in placed if isinstance(item, FrameScores)]
            edges, values = _from_frames(frames, label)
        else:
            events = [(start, item) for start, item in placed if isinstance(item, Events)]
            edges, values = _from_events(events, label, np.append(known, self.starts))
        if self._partial:
            values[~is_judged(edges, known, self.events(label))] = UNDETECTED
        return edges, values


def _end(output: Output) -> float:
    if isinstance(output, FrameScores):
        return output.duration
    return max((event.offset + _POINT_SECONDS for event in output), default=0)


def _span(event: Event, output: Output) -> tuple[float, float]:
    if event.duration > TOLERANCE:
        return event.onset, event.offset
    if isinstance(output, Events):
        return event.onset, event.onset + _POINT_SECONDS
    edges = output.frame_edges()
    frame = int(frame_at(edges, np.array(event.onset)))
    return edges[frame], edges[frame + 1]


def _from_frames(
    placed: list[tuple[float, FrameScores]], label: Label
) -> tuple[np.ndarray, np.ndarray]:
    edges, values, between = [np.zeros(1)], [], np.array([UNDETECTED], np.float32)
    for start, scores in placed:
        if label in scores.classes:
            edges.append(start + scores.frame_edges())
            values += [between, scores.values[:, scores.classes.index(label)]]
    return np.concatenate(edges), np.concatenate([between[:0], *values])


def _from_events(
    placed: list[tuple[float, Events]], label: Label, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where detections overlap, the highest score holds. `cuts` are further times to step at."""
    rows = [
        (*(start + time for time in _span(e, events)), 1.0 if e.score is None else e.score)
        for start, events in placed
        for e in events
        if e.label == label
    ]
    onset, offset, score = np.reshape(rows, (-1, 3)).T
    edges = np.unique(np.concatenate([onset, offset, cuts]))
    values = np.full(len(edges) - 1, UNDETECTED)
    event, step = expand(*np.searchsorted(edges, [onset, offset]))
    np.maximum.at(values, step, score[event])
    return edges, values
