"""Events on the 100 ms grid of DCASE Task 3, shared by its metrics and its file format."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._events import Event
from ._limits import MAX_DIRECTION_FRAMES, TOLERANCE
from ._spans import expand
from .exceptions import InputError

LABEL_RATE = 10


def covered_cells(
    onset: np.ndarray, offset: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and past-the-last grid cell that each event overlaps."""
    start = np.floor((onset + TOLERANCE) / length).astype(np.int64)
    stop = np.ceil((offset - TOLERANCE) / length).astype(np.int64)
    return start, np.maximum(start, stop)


def to_label_frames(events: Sequence[Event], name: str) -> tuple[np.ndarray, ...]:
    """Return, for each frame of each event: the event's index, the frame, and two angles."""
    for event in events:
        if event.azimuth is None:
            raise InputError(
                f"{name}: the {event.label!r} event at {event.onset:g} s has no direction. "
                "Localization needs azimuth and elevation on every event."
            )
    table = np.reshape([(e.onset, e.offset, e.azimuth, e.elevation) for e in events], (-1, 4))
    start, stop = covered_cells(table[:, 0], table[:, 1], 1 / LABEL_RATE)
    if (stop - start).sum() > MAX_DIRECTION_FRAMES:
        raise InputError(
            f"{name}: the events cover more than the limit of {MAX_DIRECTION_FRAMES:,} frames "
            "of 100 ms. Are their times seconds?"
        )
    owner, frame = expand(start, stop)
    angles = table[owner, 2:]
    ends = np.cumsum(stop - start)
    for event, first, last in zip(events, ends - (stop - start), ends, strict=True):
        if event.trajectory:
            path = np.array(event.trajectory)
            centres = (frame[first:last] + 0.5) / LABEL_RATE
            held = np.searchsorted(path[:, 0], centres + TOLERANCE) - 1
            angles[first:last] = path[held.clip(0), 1:]
    return owner, frame, angles[:, 0], angles[:, 1]
