"""From frame scores to events."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .._core import Event, Events, FrameScores, Label, in_time_order
from .._utils import TOLERANCE
from ._bounds import frequency_bounds
from ._signals import moving_mean, runs
from ._tracks import locate


class Decoding(NamedTuple):
    """How one class's scores become events. All but the threshold are seconds."""

    threshold: float
    smoothing: float
    min_duration: float
    min_gap: float


def to_frame_scores(
    outputs: Mapping[str, np.ndarray], frame_rate: float, classes: Iterable[Label], duration: float
) -> FrameScores:
    """Wrap a detector's frame-wise outputs."""
    fields = {**outputs, "values": outputs["values"].clip(0, 1)}
    if "peaks" in fields:
        fields["directions"] = np.nan_to_num(fields["peaks"][:, :, 0, :3])
    return FrameScores(frame_rate=frame_rate, classes=tuple(classes), duration=duration, **fields)


def decode(
    scores: FrameScores, settings: Mapping[Label, Decoding], *, log_odds: bool = False
) -> Events:
    return in_time_order(
        event
        for column, label in enumerate(scores.classes)
        for event in decode_class(scores, column, settings[label], log_odds=log_odds)
    )


def decode_class(
    scores: FrameScores, column: int, settings: Decoding, *, log_odds: bool = False
) -> list[Event]:
    """Smooth, threshold, close short gaps, then drop short events."""
    smooth = smoothed(scores.values[:, column], settings.smoothing * scores.frame_rate, log_odds)
    active = smooth > settings.threshold
    if not active.any():
        return []
    gap, shortest = (
        scores.frame_rate * (s - TOLERANCE) for s in (settings.min_gap, settings.min_duration)
    )
    edges, label = scores.frame_edges(), scores.classes[column]
    events = []
    for start, stop in runs(active, gap, shortest):
        for first, last, place in locate(scores, column, start, stop):
            own = (
                smooth[first:last][active[first:last]]
                if active[first:last].any()
                else smooth[first:last]
            )
            events.append(
                Event(
                    edges[first],
                    edges[last],
                    label,
                    score=round(own.mean(), 6),
                    peak_score=round(own.max(), 6),
                    **frequency_bounds(scores, first, last),
                    **place,
                )
            )
    return events


def smoothed(values: np.ndarray, frames: float, log_odds: bool) -> np.ndarray:
    """Average scores, or their log odds, over about this many frames of the first axis."""
    values, half = values.astype(float), min(int(frames / 2 + TOLERANCE), len(values))
    if half == 0:
        return values
    if not log_odds:
        return moving_mean(values, half).clip(0, 1)
    values = values.clip(1e-7, 1 - 1e-7)
    return 1 / (1 + np.exp(-moving_mean(np.log(values / (1 - values)), half)))
