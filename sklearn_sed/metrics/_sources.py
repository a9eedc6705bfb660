"""Sources in 100 ms frames, and pairing them by direction."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core import LABEL_RATE, covered_cells, to_label_frames
from .._utils import MAX_TIME, expand
from ..exceptions import InputError
from ..geometry import angle_between, to_vector
from ._pairs import EventArrays, Pairs

FRAME_SPAN = int(MAX_TIME + 1) * LABEL_RATE  # above any frame number, and whole segments
MAX_SOURCES = 1000
_BATCH = 500_000  # angles computed at once


class Sources:
    """Reference or predicted sources, grouped by (recording, class, frame) and ordered by track."""

    def __init__(self, pairs: Pairs, table: EventArrays) -> None:
        lacking = (
            r for r, e in zip(table.recording, table.events, strict=True) if e.azimuth is None
        )
        name = pairs.names[index] if (index := next(lacking, None)) is not None else "Scoring"
        event_row, frame, *place = to_label_frames(table.events, name)
        keys = pairs.cell(table)[event_row] * FRAME_SPAN + frame
        tracks = np.array([event.track or 0 for event in table.events], float)
        order = np.lexsort((event_row, tracks[event_row], keys))
        self.pairs = pairs
        self.azimuth, self.elevation, self.distance = (values[order] for values in place)
        self.keys, self.first, self.count = np.unique(
            keys[order], return_index=True, return_counts=True
        )
        if self.count.max(initial=0) > MAX_SOURCES:
            raise InputError(
                f"One class has more than the limit of {MAX_SOURCES} sources at once. Are the "
                "rows of many recordings in one list?"
            )

    def counted(self, reference: Sources) -> np.ndarray:
        """Return how many predicted sources count in each frame.

        Outside reviewed time there may be unlisted sources, so only those with a partner count.
        """
        pairs = self.pairs
        if not pairs.is_partial.any():
            return self.count
        event_row, _, pieces = pairs.spans(pairs.prediction).overlaps(pairs.reviewed)
        piece, frame = expand(*covered_cells(pieces.start, pieces.stop, 1 / LABEL_RATE))
        event_row, frame = np.divmod(np.unique(event_row[piece] * FRAME_SPAN + frame), FRAME_SPAN)
        keys = pairs.cell(pairs.prediction)[event_row] * FRAME_SPAN + frame
        counted = np.bincount(np.searchsorted(self.keys, keys), minlength=len(self.keys))
        _, here, there = np.intersect1d(self.keys, reference.keys, True, return_indices=True)
        counted[here] = np.maximum(counted[here], reference.count[there])
        return np.minimum(counted, self.count)


def assign(reference: Sources, prediction: Sources, *, folded: bool) -> tuple[np.ndarray, ...]:
    """Pair sources so that the sum of angles is smallest, in each frame that both sides have.

    Each pair has a key, the reference's position in its frame, an angle, and a row on each side.
    """
    keys, left, right = np.intersect1d(reference.keys, prediction.keys, True, return_indices=True)
    shapes = reference.count[left] * (MAX_SOURCES + 1) + prediction.count[right]
    parts: list[tuple[np.ndarray, ...]] = [(keys[:0], keys[:0], np.zeros(0), keys[:0], keys[:0])]
    for shape in np.unique(shapes):
        n_true, n_found = divmod(shape, MAX_SOURCES + 1)
        alike = np.flatnonzero(shapes == shape)
        for batch in np.array_split(alike, -(-len(alike) // max(1, _BATCH // (n_true * n_found)))):
            i = reference.first[left[batch], None, None] + np.arange(n_true)[:, None]
            j = prediction.first[right[batch], None, None] + np.arange(n_found)
            if folded:
                cost = np.abs(_front(reference.azimuth[i]) - _front(prediction.azimuth[j]))
            else:
                cost = _angles(reference, i, prediction, j)
            rows, columns = _best_assignments(cost)
            frame = np.repeat(np.arange(len(batch)), min(n_true, n_found))
            angle = cost[frame, rows, columns]
            parts.append((keys[batch][frame], rows, angle, i[frame, rows, 0], j[frame, 0, columns]))
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def _best_assignments(cost: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rows and columns of the best assignment in each of many matrices."""
    if 1 in cost.shape[1:]:
        return np.divmod(cost.reshape(len(cost), -1).argmin(axis=1), cost.shape[2])
    # Static sources repeat their matrix, so solve it once. scipy breaks ties as DCASE's code does.
    is_new = np.r_[True, (cost[1:] != cost[:-1]).any(axis=(1, 2))]
    solved = np.array(list(map(linear_sum_assignment, cost[is_new])))[np.cumsum(is_new) - 1]
    return solved[:, 0].ravel(), solved[:, 1].ravel()


def _angles(a: Sources, i: np.ndarray, b: Sources, j: np.ndarray) -> np.ndarray:
    """Return great-circle angles, or those between azimuths where an elevation is unknown."""
    angles = angle_between(
        to_vector(a.azimuth[i], a.elevation[i]), to_vector(b.azimuth[j], b.elevation[j])
    )
    if np.isnan(angles).any():
        return np.where(np.isnan(angles), np.abs(_wrapped(a.azimuth[i] - b.azimuth[j])), angles)
    return angles


def _wrapped(azimuth: np.ndarray) -> np.ndarray:
    return (azimuth + 180) % 360 - 180


def _front(azimuth: np.ndarray) -> np.ndarray:
    """Mirror azimuths behind the listener to the front: 100 becomes 80."""
    azimuth = _wrapped(azimuth)
    return np.where(np.abs(azimuth) > 90, np.copysign(180, azimuth) - azimuth, azimuth)
