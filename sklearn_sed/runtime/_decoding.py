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
    edges = scores.frame_edges()
    return [
        event
        for start, stop in runs(active, *frame_limits(settings, scores.frame_rate))
        for event in describe(
            scores, column, smooth[start:stop], settings.threshold, start, edges=edges
        )
    ]


def frame_limits(settings: Decoding, frame_rate: float) -> tuple[float, float]:
    """Return the shortest gap and the shortest event that count, in frames."""
    gap, shortest = settings.min_gap - TOLERANCE, settings.min_duration - TOLERANCE
    return frame_rate * gap, frame_rate * shortest


def describe(
    scores: FrameScores,
    column: int,
    smooth: np.ndarray,
    threshold: float,
    start: int,
    origin: int = 0,
    edges: np.ndarray | None = None,
) -> list[Event]:
    """Return an event for each source in one run, whose scores from `start` on are `smooth`.

    `scores` may be an excerpt that begins at the frame `origin`.
    """
    edges = scores.frame_edges(origin) if edges is None else edges
    events = []
    for first, last, place in locate(scores, column, start, start + len(smooth), origin):
        own = smooth[first - start : last - start]
        own = own[own > threshold] if own.max() > threshold else own
        events.append(
            Event(
                edges[first],
                edges[last],
                scores.classes[column],
                score=round(own.mean(), 6),
                peak_score=round(own.max(), 6),
                **frequency_bounds(scores, first, last),
                **place,
            )
        )
    return events


def half_width(frames: float) -> int:
    """Return how many frames on either side a smoothing over this many takes."""
    return int(frames / 2 + TOLERANCE)


def smoothed(values: np.ndarray, frames: float, log_odds: bool) -> np.ndarray:
    """Average scores, or their log odds, over about this many frames of the first axis."""
    values, half = values.astype(float), min(half_width(frames), len(values))
    if half == 0:
        return values
    if not log_odds:
        return moving_mean(values, half).clip(0, 1)
    values = values.clip(1e-7, 1 - 1e-7)
    return 1 / (1 + np.exp(-moving_mean(np.log(values / (1 - values)), half)))
