"""Joint localization and detection scores (Mesaros et al., 2019; Politis et al., 2020)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core import LABEL_RATE, Label, to_label_frames
from .._utils import MAX_TIME, TOLERANCE, check_choice, check_number
from ..exceptions import InputError
from ..geometry import angle_between, to_vector
from ._pairs import Pairs, Table, pair_up, ratio

_FRAME_SPAN = int(MAX_TIME + 1) * LABEL_RATE  # room for any frame number; whole segments
_MAX_SOURCES = 1000
# The last axis of the counts. Errors belong to no class, and are kept under the first.
_COUNTS = ("reference", "predicted", "correct", "matched", "angles", "misses", "extra", "errors")


class SELDScores(NamedTuple):
    """The four scores of DCASE Task 3."""

    error_rate: float
    f1: float
    localization_error: float
    localization_recall: float


def seld_scores(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    version: str = "2022",
    average: str = "micro",
    max_angle: float = 20,
) -> SELDScores:
    """Location-aware error rate and F1, with class-aware localization error and recall.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        Every event needs a direction. In dicts, a recording missing from `y_pred` counts as empty.
    labels : list, optional
        The classes to score; by default those of both sides.
    version : {"2022", "2020"}, default="2022"
        The year whose challenge rules apply. Scores compare only within a version.
    average : {"micro", "macro"}, default="micro"
        With "macro" (2022 only), all but the error rate are averaged over classes.
    max_angle : float, default=20
        Degrees within which a detection is correct.

    Returns
    -------
    SELDScores
        ``error_rate``, ``f1``, ``localization_error`` in degrees, and ``localization_recall``.
    """
    counts = seld_counts(pair_up(y_true, y_pred, labels), version, max_angle)
    return summarize(counts.sum(axis=0), version, average)


def localization_error(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    version: str = "2022",
    average: str = "micro",
    max_angle: float = 20,
) -> float:
    """Mean angle between matched sources, or 180 with none. See :func:`seld_scores`."""
    return seld_scores(
        y_true, y_pred, labels=labels, version=version, average=average, max_angle=max_angle
    ).localization_error


def localization_recall(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    version: str = "2022",
    average: str = "micro",
    max_angle: float = 20,
) -> float:
    """Share of reference sources that are matched, at any angle. See :func:`seld_scores`."""
    return seld_scores(
        y_true, y_pred, labels=labels, version=version, average=average, max_angle=max_angle
    ).localization_recall


def summarize(totals: np.ndarray, version: str = "2022", average: str = "micro") -> SELDScores:
    check_choice(average, "average", ["micro"] if str(version) == "2020" else ["micro", "macro"])
    pooled = totals.sum(axis=0)
    scored = totals.T if average == "macro" and len(totals) else pooled
    reference, predicted, correct, matched, angles, misses, extra, _ = scored
    if str(version) == "2020":
        f1, recall = (
            ratio(2 * correct, reference + predicted),
            ratio(2 * matched, reference + predicted),
        )
    else:
        f1, recall = (
            ratio(correct, matched + (extra + misses) / 2),
            ratio(matched, matched + misses),
        )
    means = (float(np.mean(score)) for score in (f1, ratio(angles, matched, 180.0), recall))
    return SELDScores(float(pooled[-1] / max(1, pooled[0])), *means)


def seld_counts(pairs: Pairs, version: str = "2022", max_angle: float = 20) -> np.ndarray:
    """Return ``(recordings, classes, len(_COUNTS))`` counts."""
    check_choice(str(version), "version", ["2022", "2020"])
    limit = check_number(max_angle, "max_angle", 0, 180) + TOLERANCE
    sides = _Sources(pairs, pairs.reference), _Sources(pairs, pairs.prediction)
    # A unit is a (recording, class, segment).
    units = np.union1d(sides[0].keys // LABEL_RATE, sides[1].keys // LABEL_RATE)
    reference, predicted = (side.most_sources(units) for side in sides)
    keys, position, angle = _assign(*sides)
    if str(version) == "2020":
        reference, predicted = np.minimum(reference, 1), np.minimum(predicted, 1)
        keys, frame = np.unique(keys, return_inverse=True)
        position, angle = np.zeros_like(keys), np.bincount(frame, angle)

    slots = np.searchsorted(units, keys // LABEL_RATE) * _MAX_SOURCES + position
    slots, slot = np.unique(slots, return_inverse=True)
    mean_angle = np.bincount(slot, angle) / np.bincount(slot)
    matched, correct, angles = (
        np.bincount(slots // _MAX_SOURCES, weights, len(units))
        for weights in (None, mean_angle <= limit, mean_angle)
    )
    extra = np.where((matched > 0) | (reference == 0), np.maximum(predicted - reference, 0), 0)
    if str(version) == "2020":
        misses, alarms = reference - correct, extra
    else:
        unmatched = np.where(predicted * reference > 0, predicted, reference)
        misses = np.where(matched > 0, np.maximum(reference - predicted, 0), unmatched)
        alarms = extra + matched - correct

    cell, segment = np.divmod(units, _FRAME_SPAN // LABEL_RATE)
    first_cell = cell - cell % max(1, len(pairs.classes))
    segments, index = np.unique(first_cell * _FRAME_SPAN + segment, return_inverse=True)
    errors = np.maximum(np.bincount(index, misses), np.bincount(index, alarms))
    per_unit = (reference, predicted, correct, matched, angles, misses, extra)
    counts = [pairs.tally(cell, values) for values in per_unit]
    return np.stack([*counts, pairs.tally(segments // _FRAME_SPAN, errors)], axis=-1)


class _Sources:
    """One side's direction vectors, grouped by (recording, class, frame) and ordered by track."""

    def __init__(self, pairs: Pairs, table: Table) -> None:
        lacking = (
            r for r, e in zip(table.recording, table.events, strict=True) if e.azimuth is None
        )
        name = pairs.names[index] if (index := next(lacking, None)) is not None else "Scoring"
        owner, frame, azimuth, elevation, _ = to_label_frames(table.events, name)
        keys = pairs.cell(table)[owner] * _FRAME_SPAN + frame
        tracks = np.array([event.track or 0 for event in table.events], float)
        order = np.lexsort((owner, tracks[owner], keys))
        self.vectors = to_vector(azimuth[order], elevation[order])
        self.keys, self.first, self.count = np.unique(
            keys[order], return_index=True, return_counts=True
        )
        if self.count.max(initial=0) > _MAX_SOURCES:
            raise InputError(
                f"One class has more than the limit of {_MAX_SOURCES} sources at once. Are the "
                "rows of many recordings in one list?"
            )

    def most_sources(self, units: np.ndarray) -> np.ndarray:
        most = np.zeros(len(units), np.int64)
        np.maximum.at(most, np.searchsorted(units, self.keys // LABEL_RATE), self.count)
        return most

    def in_frame(self, index: int) -> np.ndarray:
        return self.vectors[self.first[index] : self.first[index] + self.count[index]]


def _assign(reference: _Sources, prediction: _Sources) -> tuple[np.ndarray, ...]:
    """Pair sources at least cost in each common frame: key, reference position and angle."""
    keys, left, right = np.intersect1d(reference.keys, prediction.keys, True, return_indices=True)
    is_simple = (reference.count[left] == 1) & (prediction.count[right] == 1)
    angles = angle_between(
        reference.vectors[reference.first[left[is_simple]]],
        prediction.vectors[prediction.first[right[is_simple]]],
    )
    parts = [(keys[is_simple], np.zeros(len(angles), np.int64), angles)]
    for key, i, j in zip(keys[~is_simple], left[~is_simple], right[~is_simple], strict=True):
        cost = angle_between(reference.in_frame(i)[:, None], prediction.in_frame(j))
        rows, columns = linear_sum_assignment(cost)
        parts.append((np.full(len(rows), key), rows, cost[rows, columns]))
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))
