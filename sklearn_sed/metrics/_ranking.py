"""Matching scored detections with reference events, and average precision."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from .._core import Label
from .._utils import TOLERANCE, check_choice, check_number
from ..exceptions import InputError
from ._pairs import Pairs, pair_up, ratio
from ._spans import POINT_LENGTH
from ._types import EventLists


class Ranking:
    """Detections matched one to one with reference events, the highest score first.

    `partner` is each detection's reference event, or -1.
    A detection that is neither a hit nor mostly in reviewed time is not judged.
    """

    def __init__(self, pairs: Pairs, min_overlap: float) -> None:
        check_number(min_overlap, "min_overlap", 0, 1)
        found = pairs.prediction
        self.score = np.array([event.score for event in found.events], float)
        if (lacking := np.flatnonzero(np.isnan(self.score))).size:
            event, name = found.events[lacking[0]], pairs.names[found.recording[lacking[0]]]
            raise InputError(
                f"{name}: the {event.label!r} detection at {event.onset:g} s has no score. Ranking "
                "needs a detector's output, with a score on every event, beside the reference."
            )
        self.is_reviewed = pairs.is_reviewed
        self.partner = self._match(pairs, min_overlap)
        self.is_hit = self.partner >= 0
        self.is_judged = self.is_hit | self.is_reviewed

    def _match(self, pairs: Pairs, min_overlap: float) -> np.ndarray:
        found, truth = pairs.spans(pairs.prediction), pairs.spans(pairs.reference)
        rows, columns, shared = found.overlaps(truth)
        source_row, pieces = pairs.cut_to_known()
        known = np.bincount(source_row, pieces.length, len(self.score))
        overlap = shared.length / (known[rows] + truth.length[columns] - shared.length)
        has_point = np.minimum(found.length[rows], truth.length[columns]) < 2 * POINT_LENGTH
        fits = has_point | (overlap >= min_overlap - TOLERANCE)
        # Among equal scores the closest fits go first, so the order of rows doesn't matter.
        order = np.lexsort((truth.start[columns], -overlap, -self.score[rows]))
        order = order[fits[order]]
        partner, taken = [-1] * len(self.score), set()
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            if partner[row] < 0 and column not in taken:
                partner[row] = column
                taken.add(column)
        return np.array(partner, np.int64)


def average_precision(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    min_overlap: float = 0.3,
    average: str = "macro",
) -> float:
    """Area under the precision-recall curve of scored events, without interpolation.

    An event that no detection finds adds 0, so detect with a low threshold. Detections are
    matched one to one, the highest score first. Nothing counts where the reference is unknown.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        Every detection needs a ``score``.
    labels : list, optional
        The classes to score; by default those with a reference event.
    min_overlap : float, default=0.3
        A hit's least intersection over union in time. A point label need only lie within it.
    average : {"macro", "micro"}, default="macro"
        Average the classes' scores, or rank all detections in one list.

    Returns
    -------
    float
        Between 0 and 1.
    """
    return weighted_average_precision(y_true, y_pred, labels, min_overlap, average)(None)


def weighted_average_precision(
    y_true: EventLists,
    y_pred: EventLists,
    labels: Iterable[Label] | None,
    min_overlap: float,
    average: str,
) -> Callable[[np.ndarray | None], float]:
    """Match once, and return the score as a function of how often each recording counts."""
    check_choice(average, "average", ["macro", "micro"])
    pairs = pair_up(y_true, y_pred, labels)
    ranking = Ranking(pairs, min_overlap)
    n_events, column = pairs.tally(pairs.cell(pairs.reference)), pairs.prediction.column
    if average == "micro":
        n_events, column = n_events.sum(axis=1, keepdims=True), 0 * column
    judged = [np.flatnonzero(ranking.is_judged & (column == k)) for k in range(n_events.shape[1])]
    ranks = [np.unique(-ranking.score[rows], return_inverse=True)[1] for rows in judged]

    def area(rows: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> float:
        times = weights[pairs.prediction.recording[rows]]
        hits = np.bincount(rank, times * ranking.is_hit[rows])
        return float(hits @ ratio(hits.cumsum(), np.bincount(rank, times).cumsum()))

    def score(weights: np.ndarray | None) -> float:
        weights = np.ones(len(n_events)) if weights is None else weights
        totals = weights @ n_events
        if not totals.any():
            return 0.0
        areas = ratio([area(*each, weights) for each in zip(judged, ranks, strict=True)], totals)
        return float(areas[totals > 0].mean() if labels is None else areas.mean())

    return score
