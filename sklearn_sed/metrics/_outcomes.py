"""What became of each reference event and each detection, as the event scores count them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from .._utils import check_number
from ._counts import event_spans, tag_counts, within_collar
from ._pairs import Pairs
from ._spans import SpanTable

MIN_CONFUSED_OVERLAP = 0.5  # intersection over union
_OVERLAP_STEPS = 100  # whole-number costs keep the matching exact


class Side(NamedTuple):
    """The counted items of the reference or of the prediction, with one entry for each."""

    spans: SpanTable  # the times are NaN for a tag
    event: np.ndarray  # the row in `EventArrays`, or -1 for a tag
    is_hit: np.ndarray
    is_mistimed: np.ndarray  # no hit, although it overlaps its class on the other side
    confused_with: np.ndarray  # the item on the other side, or -1


def outcomes(pairs: Pairs, collar: float, offset_ratio: float) -> tuple[Side, Side]:
    """Return the reference and the prediction. Their counts are those of `event_counts`."""
    check_number(collar, "collar")
    check_number(offset_ratio, "offset_ratio")
    if pairs.has_tags_alone:
        return _tag_outcomes(pairs)
    reference, found, source_row, is_reviewed = event_spans(pairs, collar)
    close = within_collar(reference, found, collar, offset_ratio)
    rows, columns = _best_matching(reference, found, *close, is_reviewed)
    is_hit = np.isin(np.arange(len(found.cell)), columns)
    is_counted = is_hit | is_reviewed
    events = np.arange(len(reference.cell))
    truth = _side(reference, events, np.isin(events, rows), found)
    guess = _side(found.take(is_counted), source_row[is_counted], is_hit[is_counted], reference)
    _pair_confusions(truth, guess, len(pairs.classes), collar, offset_ratio)
    return truth, guess


def by_recording(spans: SpanTable, n_classes: int) -> SpanTable:
    """Put all classes of a recording into one cell, so that they can overlap."""
    return spans._replace(cell=spans.cell // max(1, n_classes))


def overlap_share(a: SpanTable, b: SpanTable) -> np.ndarray:
    """Return the intersection over union, row by row. It is negative for spans that lie apart."""
    a, b = a.widened(), b.widened()
    shared = np.minimum(a.stop, b.stop) - np.maximum(a.start, b.start)
    return np.asarray(shared / (np.maximum(a.stop, b.stop) - np.minimum(a.start, b.start)))


def _side(spans: SpanTable, event: np.ndarray, is_hit: np.ndarray, other: SpanTable) -> Side:
    overlaps = spans.widened().seconds_in(other.widened().merged()) > 0
    return Side(spans, event, is_hit, overlaps & ~is_hit, np.full(len(event), -1))


def _pair_confusions(
    truth: Side, guess: Side, n_classes: int, collar: float, offset_ratio: float
) -> None:
    """Pair the missed events with false alarms of another class at the same time."""
    missed, false = (np.flatnonzero(~(side.is_hit | side.is_mistimed)) for side in (truth, guess))
    a = by_recording(truth.spans.take(missed), n_classes)
    b = by_recording(guess.spans.take(false), n_classes)
    rows, columns, _ = a.widened().overlaps(b.widened())
    is_alike = overlap_share(a.take(rows), b.take(columns)) >= MIN_CONFUSED_OVERLAP
    links = np.c_[within_collar(a, b, collar, offset_ratio), [rows[is_alike], columns[is_alike]]]
    rows, columns = np.unique(links, axis=1)
    differs = truth.spans.cell[missed[rows]] != guess.spans.cell[false[columns]]
    rows, columns = _best_matching(a, b, rows[differs], columns[differs], np.ones(len(false), bool))
    truth.confused_with[missed[rows]] = false[columns]
    guess.confused_with[false[columns]] = missed[rows]


def _best_matching(
    a: SpanTable, b: SpanTable, rows: np.ndarray, columns: np.ndarray, is_preferred: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose a largest one-to-one matching among the pairs (rows of `a`, columns of `b`).

    Of the largest ones, it has the most preferred columns, and then the most overlap. In a train of
    brief calls, any other would leave a neighbour over in place of the one that is wrong.
    """
    overlap = overlap_share(a.take(rows), b.take(columns))
    costs = 1 + np.round((1 - overlap) / 2 * (_OVERLAP_STEPS - 1))
    is_chosen = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    contested = np.flatnonzero(~is_chosen)
    contested = contested[np.argsort(a.cell[rows[contested]], kind="stable")]
    starts = np.flatnonzero(np.diff(a.cell[rows[contested]], prepend=-1))
    for links in np.split(contested, starts)[1:]:
        row, column = (np.unique(side[links], return_inverse=True)[1] for side in (rows, columns))
        n_rows, spare = row.max() + 1, np.arange(row.max() + 1)
        penalty = _OVERLAP_STEPS * (n_rows + 1)  # more than all the costs of overlap together
        weights = costs[links] + penalty * ~is_preferred[columns[links]]
        # Each row has a spare column, at a higher cost, so that a full matching exists.
        graph = csr_matrix(
            (
                np.r_[weights, np.full(n_rows, 2 * penalty)],
                (np.r_[row, spare], np.r_[column, column.max() + 1 + spare]),
            )
        )
        is_chosen[links] = min_weight_full_bipartite_matching(graph)[1][row] == column
    return rows[is_chosen], columns[is_chosen]


def _tag_outcomes(pairs: Pairs) -> tuple[Side, Side]:
    """Take each (recording, class) as one item. Its best detection stands for a predicted one."""
    is_present, is_claimed, is_hit, _ = tag_counts(pairs).reshape(-1, 4).T > 0
    source_row, pieces = pairs.cut_to_known()
    scores = np.array([event.score or 0 for event in pairs.prediction.events], float)[source_row]
    order = np.argsort(-scores, kind="stable")
    detected, first = np.unique(pieces.cell[order], return_index=True)
    best = np.full(len(is_hit), -1)
    best[detected] = order[first]

    def side(cells: np.ndarray, piece: np.ndarray) -> Side:
        start, stop = (np.r_[edges, np.nan][piece] for edges in (pieces.start, pieces.stop))
        spans, n = SpanTable(cells, start, stop), len(cells)
        event = np.r_[source_row, -1][piece]
        return Side(spans, event, is_hit[cells], np.zeros(n, bool), np.full(n, -1))

    present, claimed = np.flatnonzero(is_present), np.flatnonzero(is_claimed)
    truth, guess = side(present, np.full(len(present), -1)), side(claimed, best[claimed])
    # Without times, a confusion is certain only if one class is missed and one is false.
    lone = []
    for items in (truth, guess):
        wrong = np.flatnonzero(~items.is_hit)
        recording = items.spans.cell[wrong] // len(pairs.classes)
        is_lone = np.bincount(recording)[recording] == 1
        lone.append((wrong[is_lone], recording[is_lone]))
    _, i, j = np.intersect1d(lone[0][1], lone[1][1], return_indices=True)
    missed, false = lone[0][0][i], lone[1][0][j]
    truth.confused_with[missed], guess.confused_with[false] = false, missed
    return truth, guess
