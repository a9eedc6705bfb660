"""The counts behind the detection scores.

They have the shape ``(recordings, classes, 4)``: reference, predicted, correct, and errors.
The errors (substitutions, deletions and insertions) are counted across classes, and are stored in
the first class's row.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching

from .._core import covered_cells
from .._utils import TOLERANCE, check_choice, check_number
from ._pairs import Pairs, ratio
from ._spans import SpanTable, candidates
from ._surveyed import has_background, without_verdicts


def error_rate(totals: np.ndarray) -> float:
    reference, _, _, errors = totals.sum(axis=0)
    return float(errors / max(1, reference))


def f1(totals: np.ndarray, average: str = "micro") -> float:
    return _averaged(2 * totals[:, 2], totals[:, 0] + totals[:, 1], average)


def precision(totals: np.ndarray, average: str = "micro") -> float:
    return _averaged(totals[:, 2], totals[:, 1], average)


def recall(totals: np.ndarray, average: str = "micro") -> float:
    return _averaged(totals[:, 2], totals[:, 0], average)


def _averaged(numerators: np.ndarray, denominators: np.ndarray, average: str) -> float:
    check_choice(average, "average", ["micro", "macro"])
    if average == "micro" or len(numerators) == 0:
        return float(ratio(numerators.sum(), denominators.sum()))
    return float(ratio(numerators, denominators).mean())


def segment_counts(pairs: Pairs, segment: float = 1.0) -> np.ndarray:
    """Count by sweeping over the events' edges, so the cost doesn't grow with their length."""
    check_number(segment, "segment", 1e-6)
    if pairs.has_tags_alone:
        return tag_counts(pairs)
    edges: list[np.ndarray] = []
    cells, steps = [], []
    for side, table in enumerate((pairs.spans(pairs.reference), pairs.cut_to_known()[1])):
        cells += [table.cell] * 2
        edges += covered_cells(table.start, table.stop, segment)
        one = np.tile(np.eye(2, dtype=np.int64)[side], (len(table.cell), 1))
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

    Each group's steps sum to zero. So the running sum is 0 at a group's last edge, and the
    meaningless distance from there to the next group is never counted.
    """
    order = np.lexsort((edge, group))
    edge = edge[order]
    return group[order], edge, np.diff(edge, append=edge[-1:]), np.cumsum(steps[order], axis=0)


def event_counts(pairs: Pairs, collar: float = 0.2, offset_ratio: float = 0.5) -> np.ndarray:
    check_number(collar, "collar")
    check_number(offset_ratio, "offset_ratio")
    if pairs.has_tags_alone:
        return tag_counts(pairs)
    reference, found, _, is_reviewed = event_spans(pairs, collar)
    correct = pairs.tally(_matched(reference, found, collar, offset_ratio))
    predicted = pairs.tally(found.cell)
    if pairs.is_partial.any():
        in_reviewed = found.take(is_reviewed)
        hits = _matched(reference, in_reviewed, collar, offset_ratio)
        predicted = correct + pairs.tally(in_reviewed.cell) - pairs.tally(hits)
    return np.stack([pairs.tally(reference.cell), predicted, correct, 0 * correct], axis=-1)


class EventSpans(NamedTuple):
    """What the event scores compare: the reference, and the predictions cut to the known time."""

    reference: SpanTable
    found: SpanTable
    source_row: np.ndarray  # the prediction that each piece was cut from
    is_reviewed: np.ndarray  # any piece can be a hit, but only these can be false


def event_spans(pairs: Pairs, collar: float) -> EventSpans:
    # Point labels keep their length of 0 here, so that the collar is applied exactly.
    reference = pairs.spans(pairs.reference)._replace(stop=pairs.reference.offset)
    source_row, pieces = pairs.cut_to_known(collar)
    found = pieces._replace(stop=np.minimum(pieces.stop, pairs.prediction.offset[source_row]))
    is_reviewed = np.ones(len(source_row), bool)
    if pairs.is_partial.any():
        half = pairs.spans(pairs.prediction).length[source_row] / 2
        is_reviewed = pieces.seconds_in(pairs.reviewed) > np.minimum(collar + TOLERANCE, half)
    return EventSpans(reference, found, source_row, is_reviewed)


def precision_counts(pairs: Pairs, collar: float = 0.2, offset_ratio: float = 0.5) -> np.ndarray:
    """Count the events in surveyed time, if there is any.

    Elsewhere only the hits are known, so counting them would overstate the precision.
    """
    if pairs.is_partial.any() and not pairs.has_tags_alone:
        surveyed = without_verdicts(pairs)
        if has_background(surveyed).any():
            pairs = replace(surveyed, prediction=pairs.prediction.take(surveyed.is_reviewed))
    return event_counts(pairs, collar, offset_ratio)


def _matched(
    reference: SpanTable, found: SpanTable, collar: float, offset_ratio: float
) -> np.ndarray:
    """Return the cell of each reference event in a largest one-to-one matching."""
    rows, columns = within_collar(reference, found, collar, offset_ratio)
    shape = len(reference.cell), len(found.cell)
    hits = csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape)
    return reference.cell[maximum_bipartite_matching(hits, perm_type="column") >= 0]


def within_collar(
    reference: SpanTable, found: SpanTable, collar: float, offset_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of each pair in one cell whose edges are close enough for a hit."""
    keys = found.cell + 1j * found.start
    order = np.argsort(keys)
    onsets, reach = reference.cell + 1j * reference.start, 1j * (collar + TOLERANCE)
    rows, ranks = candidates(
        np.searchsorted(keys[order], onsets - reach),
        np.searchsorted(keys[order], onsets + reach, side="right"),
    )
    columns = order[ranks]
    slack = np.maximum(collar, offset_ratio * reference.length) + TOLERANCE
    is_hit = np.abs(reference.stop[rows] - found.stop[columns]) <= slack[rows]
    return rows[is_hit], columns[is_hit]


def tag_counts(pairs: Pairs) -> np.ndarray:
    """Count each recording as one segment."""
    present, claimed = (
        pairs.tagged(table) | (pairs.tally(pairs.cell(table)) > 0)
        for table in (pairs.reference, pairs.prediction)
    )
    # A predicted class is wrong only if it was predicted in known time.
    is_known = pairs.tally(pairs.cut_to_known()[1].cell) > 0
    is_known[[events.reviewed is None for events in pairs.reference.items]] = True
    counts = np.zeros((*pairs.shape, 4))
    counts[..., :3] = np.stack([present, claimed & (present | is_known), claimed & present], -1)
    reference, predicted, correct, _ = counts.sum(axis=1).T
    counts[:, :1, 3] = (np.maximum(reference, predicted) - correct)[:, None]
    return counts
