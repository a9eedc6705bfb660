"""Segment-based and event-based detection scores (Mesaros, Heittola and Virtanen, 2016).

Counts have the shape ``(recordings, classes, 4)``: reference, predicted, correct, and errors.
Errors belong to no class, and are kept under the first.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching

from .._core import Label, covered_cells
from .._utils import MAX_EVENT_PAIRS, TOLERANCE, check_choice, check_number, expand
from ..exceptions import InputError
from ._pairs import Pairs, pair_up, ratio


def segment_error_rate(
    y_true: Any, y_pred: Any, *, labels: Iterable[Label] | None = None, segment: float = 1.0
) -> float:
    """Substitutions, deletions and insertions over active reference classes, segment by segment.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty.
    labels : list, optional
        The classes to score; by default those of both sides.
    segment : float, default=1.0
        Seconds. An event activates every segment that it overlaps.

    Returns
    -------
    float
        0 is perfect, and predicting nothing gives 1.
    """
    return error_rate(segment_counts(pair_up(y_true, y_pred, labels), segment).sum(axis=0))


def segment_f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    segment: float = 1.0,
    average: str = "micro",
) -> float:
    """F1 score over (segment, class) pairs.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty.
    labels : list, optional
        The classes to score; by default those of both sides.
    segment : float, default=1.0
        Seconds. An event activates every segment that it overlaps.
    average : {"micro", "macro"}, default="micro"
        Pool all classes' counts, or average their scores.

    Returns
    -------
    float
    """
    return f1(segment_counts(pair_up(y_true, y_pred, labels), segment).sum(axis=0), average)


def event_f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    average: str = "micro",
) -> float:
    """F1 score over whole events, under the best one-to-one matching.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty.
    labels : list, optional
        The classes to score; by default those of both sides.
    collar : float, default=0.2
        Seconds by which an onset or offset may be off.
    offset_ratio : float, default=0.5
        An offset may also be off by this share of the reference event's length.
    average : {"micro", "macro"}, default="micro"
        Pool all classes' counts, or average their scores.

    Returns
    -------
    float
    """
    counts = event_counts(pair_up(y_true, y_pred, labels), collar, offset_ratio)
    return f1(counts.sum(axis=0), average)


def error_rate(totals: np.ndarray) -> float:
    reference, _, _, errors = totals.sum(axis=0)
    return float(errors / max(1, reference))


def f1(totals: np.ndarray, average: str = "micro") -> float:
    check_choice(average, "average", ["micro", "macro"])
    reference, predicted, correct, _ = totals.sum(axis=0) if average == "micro" else totals.T
    return float(ratio(2 * correct, reference + predicted).mean()) if len(totals) else 0.0


def segment_counts(pairs: Pairs, segment: float = 1.0) -> np.ndarray:
    """Count by sweeping over the events' edges, so the cost doesn't grow with their length."""
    check_number(segment, "segment", 1e-6)
    edges: list[np.ndarray] = []
    cells, steps = [], []
    for side, table in enumerate((pairs.reference, pairs.prediction)):
        cells += [pairs.cell(table)] * 2
        edges += covered_cells(table.onset, table.offset, segment)
        one = np.tile(np.eye(2, dtype=np.int64)[side], (len(table.onset), 1))
        steps += [one, -one]
    cell, edge, length, depth = _sweep(*map(np.concatenate, (cells, edges, steps)))
    # From each edge to the next: whether the reference has the class, the prediction, and both.
    state = np.column_stack([depth > 0, (depth > 0).all(axis=1)]).astype(np.int64)
    counts = [pairs.tally(cell, length * column) for column in state.T]

    n_classes = max(1, len(pairs.classes))
    changes = np.diff(state, axis=0, prepend=np.zeros((1, 3), np.int64))
    recording, _, length, active = _sweep(cell // n_classes, edge, changes)
    errors = np.maximum(active[:, 0], active[:, 1]) - active[:, 2]
    return np.stack([*counts, pairs.tally(recording * n_classes, length * errors)], axis=-1)


def _sweep(group: np.ndarray, edge: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sort edges by group; add the distance to the next edge and the running sum of the steps.

    Each group's steps sum to zero, so the distance across two groups always has no weight.
    """
    order = np.lexsort((edge, group))
    edge = edge[order]
    return group[order], edge, np.diff(edge, append=edge[-1:]), np.cumsum(steps[order], axis=0)


def event_counts(pairs: Pairs, collar: float = 0.2, offset_ratio: float = 0.5) -> np.ndarray:
    check_number(collar, "collar")
    check_number(offset_ratio, "offset_ratio")
    reference, prediction = pairs.reference, pairs.prediction
    cell, predicted_cell = pairs.cell(reference), pairs.cell(prediction)
    # numpy orders complex numbers by real, then imaginary part: here by cell, then onset.
    keys = predicted_cell + 1j * prediction.onset
    order = np.argsort(keys)
    reach = collar + TOLERANCE
    first = np.searchsorted(keys[order], cell + 1j * (reference.onset - reach))
    last = np.searchsorted(keys[order], cell + 1j * (reference.onset + reach), side="right")
    if (last - first).sum() > MAX_EVENT_PAIRS:
        raise InputError(
            f"More than the limit of {MAX_EVENT_PAIRS:,} pairs of events start within a collar "
            "of each other. Remove repeated rows, or lower the collar."
        )
    rows, ranks = expand(first, last)
    columns = order[ranks]
    slack = np.maximum(collar, offset_ratio * (reference.offset - reference.onset)) + TOLERANCE
    is_hit = np.abs(reference.offset[rows] - prediction.offset[columns]) <= slack[rows]
    hits = csr_matrix(
        (np.ones(is_hit.sum(), bool), (rows[is_hit], columns[is_hit])), (len(cell), len(keys))
    )
    matched = cell[maximum_bipartite_matching(hits, perm_type="column") >= 0]
    counts = [pairs.tally(cells) for cells in (cell, predicted_cell, matched)]
    return np.stack([*counts, np.zeros(pairs.shape)], axis=-1)
