"""Events on the 100 ms grid of DCASE Task 3, shared by its metrics and its file format."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._utils import MAX_DIRECTION_FRAMES, TOLERANCE, expand
from ..exceptions import InputError
from ._event import Event

LABEL_RATE = 10


def covered_cells(
    onset: np.ndarray, offset: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and past-the-last grid cell that each event overlaps.

    A zero-length event covers the cell that contains it; on a boundary, the later cell.
    """
    start = np.floor((onset + TOLERANCE) / length).astype(np.int64)
    stop = np.ceil((offset - TOLERANCE) / length).astype(np.int64)
    return start, np.maximum(start + 1, stop)


def to_label_frames(events: Sequence[Event], name: str) -> tuple[np.ndarray, ...]:
    """Return five arrays, with an entry for each frame of each event.

    They are the event's index, the frame, the azimuth, the elevation and the distance. An unknown
    elevation or distance is NaN.
    """
    for event in events:
        if event.azimuth is None:
            raise InputError(
                f"{name}: the {event.label!r} event at {event.onset:g} s has no direction. "
                "Localization needs an azimuth on every event."
            )
    rows = [(e.onset, e.offset, e.azimuth, e.elevation, e.distance) for e in events]
    table = np.array(rows, dtype=float).reshape(-1, 5)
    start, stop = covered_cells(table[:, 0], table[:, 1], 1 / LABEL_RATE)
    if (stop - start).sum() > MAX_DIRECTION_FRAMES:
        raise InputError(
            f"{name}: the events cover more than the limit of {MAX_DIRECTION_FRAMES:,} frames "
            "of 100 ms. Are their times seconds?"
        )
    event_index, frame = expand(start, stop)
    places = table[event_index, 2:]
    ends = np.cumsum(stop - start)
    for event, first, last in zip(events, ends - (stop - start), ends, strict=True):
        if event.trajectory:
            path = event.path()
            centres = (frame[first:last] + 0.5) / LABEL_RATE
            row = np.searchsorted(path[:, 0], centres + TOLERANCE) - 1
            places[first:last] = path[row.clip(0), 1:]
    return event_index, frame, *places.T
