"""How one class's hits, false positives and cross-triggers change as the threshold falls.

The changes are kept for each recording, so a resample or a subset needs only a weighted sum.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix, hstack, vstack

from .._core import Label
from .._utils import expand
from ._frame_reference import seconds_on
from ._pairs import ratio
from ._runs import all_runs
from ._timeline import UNDETECTED, Output, Timeline

_BATCH = 50_000  # frames; short recordings are processed together
_SLACK = 1e-7  # seconds by which an overlap may fall short, for rounding far along the timeline


class Scenario(NamedTuple):
    """The parameters of PSDS, as `psds` describes them."""

    dtc: float
    gtc: float
    cttc: float
    alpha_ct: float
    alpha_st: float
    max_efpr: float


class ClassCurve(NamedTuple):
    """A class's best operating points, by rising rate. The first detects nothing."""

    threshold: np.ndarray
    efpr: np.ndarray
    tpr: np.ndarray


class ClassCounts:
    """One class's changes: a row for each threshold and recording at which a count changes."""

    def __init__(
        self,
        timeline: Timeline,
        label: Label,
        classes: Sequence[Label],
        outputs: Sequence[Output],
        scenario: Scenario,
    ) -> None:
        self._scenario, known = scenario, timeline.known(label)
        events, starts = timeline.events(label), timeline.starts[:-1]
        others = [timeline.events(c) for c in classes if c != label and scenario.alpha_ct]

        def by_recording(spans: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(timeline.recording_at(spans[:, 0]), amounts, len(starts))

        self.n_events = by_recording(events)
        # False positives count per hour of known time, and cross-triggers per hour of their class.
        recordings = np.column_stack([starts, starts + timeline.durations])
        seconds = [by_recording(each, seconds_on(each, known)) for each in (recordings, *others)]
        self._hours = np.array(seconds) / 3600

        edges, values = timeline.scores(label, outputs, known)
        recording = timeline.recording_at(edges[:-1])
        frames, changes = [np.empty(0, int)], [csr_matrix((0, 2 + len(others)))]
        for start, stop in _batches(recording):
            row, frame = _rows(values[start:stop], recording[start:stop])
            counts = _changes(edges[start : stop + 1], row, known, events, others, scenario)
            has_change = counts.getnnz(axis=1) > 0
            frames.append(start + frame[has_change])
            changes.append(counts[has_change])
        frame = np.concatenate(frames)
        order = np.argsort(-values[frame], kind="stable")
        matrix, thresholds = vstack(changes, "csr")[order], values[frame[order]]
        self._recording = recording[frame[order]]
        self._found, self._false = matrix[:, 0].toarray()[:, 0], matrix[:, 1:]
        self._last_rows = np.flatnonzero(np.diff(thresholds, append=UNDETECTED))
        self._thresholds = thresholds[self._last_rows]

    def curve(self, weights: np.ndarray, n_classes: int) -> ClassCurve:
        """Return the curve when each recording counts as often as its weight says."""
        costs = ratio(np.ones(len(self._hours)), self._hours @ weights)
        costs[1:] *= self._scenario.alpha_ct / max(1, n_classes - 1)
        times = weights[self._recording]
        found = np.cumsum(times * self._found)[self._last_rows]
        rate = np.cumsum(times * (self._false @ costs))[self._last_rows]
        points = np.flatnonzero((rate <= self._scenario.max_efpr) & (found > 0))
        rate = rate[points].round(6).clip(0)  # sums that should cancel leave rounding errors
        order = np.lexsort((-found[points], rate))
        rate, points = rate[order], points[order]
        is_better = np.diff(np.maximum.accumulate(found[points]), prepend=0) > 0
        points = points[is_better]
        return ClassCurve(
            np.append(np.inf, self._thresholds[points]),
            np.append(0, rate[is_better]),
            np.append(0, found[points] / max(1, self.n_events @ weights)),
        )


def _batches(recording: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield ranges of frames that each hold whole recordings."""
    starts = np.searchsorted(recording, recording[::_BATCH])
    return pairwise(np.unique(np.append(starts, len(recording))).tolist())


def _rows(values: np.ndarray, recording: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the (score, recording) pairs, by rising score.

    Return each frame's number, or -1 if it is never detected; and a frame of each number.
    """
    order = np.flatnonzero(values > UNDETECTED)
    order = order[np.argsort(values[order], kind="stable")]
    is_new = (np.diff(values[order], prepend=UNDETECTED) != 0) | (
        np.diff(recording[order], prepend=-1) != 0
    )
    row = np.full(len(values), -1)
    row[order] = np.cumsum(is_new) - 1
    return row, order[is_new]


def _changes(
    edges: np.ndarray,
    row: np.ndarray,
    known: np.ndarray,
    events: np.ndarray,
    others: list[np.ndarray],
    scenario: Scenario,
) -> csr_matrix:
    """Return columns of changes: in events found, false positives, and each cross-trigger."""
    bounds, levels = all_runs(row)
    spans, n_rows = edges[bounds], row.max() + 1
    lengths = seconds_on(spans, known)
    is_false = seconds_on(spans, events) < scenario.dtc * lengths - _SLACK

    def column(rows: np.ndarray, amounts: np.ndarray) -> csc_matrix:
        return csc_matrix(np.bincount(rows + 1, amounts, n_rows + 1)[1:, None])

    is_real = ~is_false & (lengths > _SLACK)
    columns = [column(*_found(spans[is_real], levels[is_real], events, scenario.gtc))]
    spans, levels, needed = spans[is_false], levels[is_false], scenario.cttc * lengths[is_false]
    crossed = (seconds_on(spans, other) >= needed - _SLACK for other in others)
    for runs in (levels, *(levels[is_crossed] for is_crossed in crossed)):
        columns.append(column(runs.ravel(), _on_off(np.ones(len(runs)))))
    return hstack(columns, "csr")


def _found(
    spans: np.ndarray, levels: np.ndarray, events: np.ndarray, gtc: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels at which runs change a reference event's coverage, and if that finds it.

    1 is found, and -1 is lost again.
    """
    run, event = expand(
        np.searchsorted(events[:, 1], spans[:, 0], "right"),
        np.searchsorted(events[:, 0], spans[:, 1]),
    )
    shared = np.minimum(spans[run, 1], events[event, 1]) - np.maximum(
        spans[run, 0], events[event, 0]
    )
    # Each event's coverage starts and ends at zero, so one cumulative sum serves all events.
    event, level = np.repeat(event, 2), levels[run].ravel()
    order = np.lexsort((-level, event))
    needed = gtc * (events[:, 1] - events[:, 0])[event[order]] - _SLACK
    is_found = np.cumsum(_on_off(shared)[order]) >= needed.clip(_SLACK)
    return level[order], np.diff(is_found.astype(float), prepend=0)


def _on_off(amounts: np.ndarray) -> np.ndarray:
    """Return each amount followed by its negative: for where a run appears, and where it merges."""
    return np.outer(amounts, [1, -1]).ravel()
