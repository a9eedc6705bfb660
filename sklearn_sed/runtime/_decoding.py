"""From frame scores to events."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit

from .._core import LABEL_RATE, Event, FrameScores
from .._utils import TOLERANCE
from ..geometry import angle_between, to_angles

_STATIC_SPREAD = 5.0  # degrees; a source that strays less from its mean gets no trajectory


class Decoding(NamedTuple):
    """How one class's scores become events. All but the threshold are seconds."""

    threshold: float
    smoothing: float
    min_duration: float
    min_gap: float


def decode_class(
    scores: FrameScores, column: int, settings: Decoding, *, log_odds: bool = False
) -> list[Event]:
    """Smooth, threshold, close short gaps, then drop short events."""
    values = scores.values[:, column].astype(float)
    width = 2 * int(settings.smoothing * scores.frame_rate / 2 + TOLERANCE) + 1
    width = min(width, 2 * len(values) + 1)
    smooth = values
    if width > 1 and log_odds:
        odds = logit(values.clip(1e-7, 1 - 1e-7))
        smooth = expit(uniform_filter1d(odds, width, mode="nearest"))
    elif width > 1:
        smooth = uniform_filter1d(values, width, mode="nearest").clip(0, 1)
    active = smooth > settings.threshold
    changes = np.flatnonzero(np.diff(active, prepend=False, append=False))
    if len(changes) == 0:
        return []

    start, stop = changes[::2], changes[1::2]
    apart = (start[1:] - stop[:-1]) / scores.frame_rate >= settings.min_gap - TOLERANCE
    start, stop = start[np.r_[True, apart]], stop[np.r_[apart, True]]
    long_enough = (stop - start) / scores.frame_rate >= settings.min_duration - TOLERANCE

    edges, label = scores.frame_edges(), scores.classes[column]
    events = []
    for first, last in zip(start[long_enough], stop[long_enough], strict=True):
        onset, offset = edges[first], edges[last]
        score = round(smooth[first:last][active[first:last]].mean(), 6)
        if scores.directions is None:
            events.append(Event(onset, offset, label, score=score))
        else:
            times = np.arange(first, last) / scores.frame_rate
            where = _locate(scores.directions[first:last, column], times, onset)
            events.append(Event(onset, offset, label, score=score, **where))
    return events


def _locate(vectors: np.ndarray, times: np.ndarray, onset: float) -> dict:
    """Return an event's mean direction or, if it moves, a trajectory with a row each 100 ms."""
    cells, firsts = np.unique(np.floor((times + TOLERANCE) * LABEL_RATE), return_index=True)
    steps = np.add.reduceat(vectors.astype(float), firsts)
    mean = steps.sum(axis=0)
    if angle_between(steps, mean).max() <= _STATIC_SPREAD:
        return dict(zip(("azimuth", "elevation"), to_angles(mean), strict=True))
    starts = [onset, *(cells[1:] / LABEL_RATE)]
    return {"trajectory": np.column_stack([starts, *to_angles(steps)])}
