"""Joint localization and detection scores (Mesaros et al., 2019; Politis et al., 2020)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._core import Label
from .._utils import check_choice
from ._pairs import pair_up, pool, ratio
from ._seld_counts import FRAMEWISE, distance_counts, seld_counts
from ._types import EventLists


class SELDScores(NamedTuple):
    """The four scores of DCASE Task 3."""

    error_rate: float
    f1: float
    localization_error: float
    localization_recall: float


def seld_scores(
    y_true: EventLists,
    y_pred: EventLists,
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
        Every event needs an azimuth; where either side has no elevation, azimuths are compared.
        In dicts, a recording missing from `y_pred` counts as empty.
    labels : list, optional
        The classes to score; by default those of both sides.
    version : {"2022", "2020", "2024", "2025"}, default="2022"
        The year whose challenge rules apply. Scores compare only within a version. 2024 scores
        each 100 ms frame, and a hit must not be off by more than the reference's distance, where
        that is given. 2025 does the same on azimuths folded to the front.
    average : {"micro", "macro"}, default="micro"
        With "macro" (not in 2020), all but the error rate are averaged over classes.
    max_angle : float, default=20
        Degrees within which a detection is correct.

    Returns
    -------
    SELDScores
        ``error_rate``, ``f1``, ``localization_error`` in degrees, and ``localization_recall``.
    """
    counts = seld_counts(pair_up(y_true, y_pred, labels), version, max_angle)
    return summarize(pool(counts, labels), version, average)


def localization_error(
    y_true: EventLists,
    y_pred: EventLists,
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
    y_true: EventLists,
    y_pred: EventLists,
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


def relative_distance_error(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    version: str = "2024",
    average: str = "micro",
) -> float:
    """Mean of ``|predicted - reference| / reference`` distance over sources matched by direction.

    Parameters
    ----------
    y_true, y_pred, labels
        As in :func:`seld_scores`. Reference sources without a distance, or at 0, don't count.
    version : {"2024", "2025"}, default="2024"
    average : {"micro", "macro"}, default="micro"
        "macro" averages over the classes that have a match.

    Returns
    -------
    float
        0 is perfect. With no such pair, 1.
    """
    counts = distance_counts(pair_up(y_true, y_pred, labels), version)
    return distance_error(counts.sum(axis=0), average)


def distance_error(totals: np.ndarray, average: str = "micro") -> float:
    check_choice(average, "average", ["micro", "macro"])
    *_, measured, misjudged, _ = totals.T if average == "macro" else totals.sum(axis=0)
    return float(_mean_where_counted(misjudged, measured, 1.0))


def _mean_where_counted(total: np.ndarray, count: np.ndarray, empty: float) -> np.ndarray:
    return ratio(ratio(total, count).sum(), np.count_nonzero(count), empty)


def summarize(totals: np.ndarray, version: str = "2022", average: str = "micro") -> SELDScores:
    """Compute the scores from `seld_counts`, summed over the recordings."""
    check_choice(average, "average", ["micro"] if str(version) == "2020" else ["micro", "macro"])
    pooled = totals.sum(axis=0)
    scored = totals.T if average == "macro" and len(totals) else pooled
    reference, predicted, correct, matched, angles, misses, extra, *_ = scored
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
    error = ratio(angles, matched, 180.0)
    if str(version) in FRAMEWISE:
        error = _mean_where_counted(angles, matched, 180.0)
    means = (float(np.mean(score)) for score in (f1, error, recall))
    return SELDScores(float(pooled[-1] / max(1, pooled[0])), *means)
