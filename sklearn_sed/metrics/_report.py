"""Scores class by class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._core import Label
from ._alarms import alarm_counts
from ._counts import event_counts, f1, precision_counts, segment_counts, tag_counts
from ._pairs import Pairs, pair_up, ratio
from ._seld import distance_error, summarize
from ._seld_counts import FRAMEWISE, seld_counts
from ._surveyed import has_background, without_verdicts
from ._types import Durations, EventLists

if TYPE_CHECKING:
    import pandas as pd

_NEED_BACKGROUND = [
    "precision",
    "f1",
    "error_rate",
    "event_f1",
    "event_precision",
    "tag_f1",
    "seld_f1",
]


def class_report(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    durations: Durations | None = None,
    segment: float = 1.0,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    version: str = "2022",
    max_angle: float = 20,
) -> pd.DataFrame:
    """Return a table of scores with one row for each class.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
    durations : sequence or dict of float, or float, optional
        As in :func:`false_alarms_per_hour`.
    labels, segment, collar, offset_ratio, version, max_angle
        As in :func:`segment_f1_score`, :func:`event_f1_score` and :func:`seld_scores`.

    Returns
    -------
    DataFrame
        The numbers of reference ``events`` and of ``detections``; the segment-based
        ``precision``, ``recall``, ``f1`` and ``error_rate``; ``event_f1``, ``event_precision``
        and ``event_recall``; and the number of ``false_alarms``. With `durations`, also the
        ``hours`` in which these were counted, and ``false_alarms_per_hour``. If both sides have
        directions, also ``seld_f1``, ``localization_error`` and ``localization_recall``; with
        distances, ``relative_distance_error``, by the 2024 rules unless `version` is 2025. If the
        reference has tags, also ``recordings``, in which the class occurs, and ``tag_f1``.

        For a class that is nowhere known to be absent, the scores that need false alarms are NaN.
    """
    import pandas as pd

    pairs = pair_up(y_true, y_pred, labels)
    reference, predicted, correct, _ = segment_counts(pairs, segment).sum(axis=0).T
    events = event_counts(pairs, collar, offset_ratio).sum(axis=0)
    columns: dict[str, ArrayLike] = {
        "events": pairs.tally(pairs.cell(pairs.reference)).sum(axis=0).astype(int),
        "detections": events[:, 1].astype(int),
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, reference),
        "f1": ratio(2 * correct, reference + predicted),
        "error_rate": (reference + predicted - 2 * correct) / reference.clip(1),
        "event_f1": [f1(row[None]) for row in events],
        "event_precision": _event_precision(pairs, collar, offset_ratio),
        "event_recall": ratio(events[:, 2], events[:, 0]),
        **_alarm_columns(pairs, durations),
    }
    is_counted = reference + predicted + events[:, 1] > 0
    if pairs.tagged(pairs.reference).any():
        tags = tag_counts(pairs).sum(axis=0)
        columns["recordings"] = tags[:, 0].astype(int)
        columns["tag_f1"] = [f1(row[None]) for row in tags]
        is_counted |= tags[:, 0] > 0
    everything = pairs.reference.events + pairs.prediction.events
    if everything and not pairs.has_tags_alone and all(e.azimuth is not None for e in everything):
        columns |= _spatial_columns(pairs, str(version), max_angle)
    table = pd.DataFrame(columns, index=pd.Index(pairs.classes, name="label"))
    table.loc[~has_background(pairs), table.columns.intersection(_NEED_BACKGROUND)] = np.nan
    return table[is_counted] if labels is None else table


def _event_precision(pairs: Pairs, collar: float, offset_ratio: float) -> np.ndarray:
    _, predicted, correct, _ = precision_counts(pairs, collar, offset_ratio).sum(axis=0).T
    is_surveyed = has_background(without_verdicts(pairs))
    return np.where(is_surveyed | ~is_surveyed.any(), ratio(correct, predicted), np.nan)


def _alarm_columns(pairs: Pairs, durations: Durations | None) -> dict[str, ArrayLike]:
    alarms, hours = alarm_counts(pairs, durations).sum(axis=0).T
    is_surveyed = has_background(without_verdicts(pairs)) | (hours > 0)
    counts = alarms.astype(int) if is_surveyed.all() else np.where(is_surveyed, alarms, np.nan)
    if durations is None:
        return {"false_alarms": counts}
    rates = ratio(alarms, hours, np.nan)
    return {"false_alarms": counts, "hours": hours, "false_alarms_per_hour": rates}


def _spatial_columns(pairs: Pairs, version: str, max_angle: float) -> dict[str, ArrayLike]:
    totals = seld_counts(pairs, version, max_angle).sum(axis=0)
    scores = np.array([summarize(row[None], version) for row in totals])
    names = ("seld_f1", "localization_error", "localization_recall")
    columns: dict[str, ArrayLike] = dict(zip(names, scores.T[1:], strict=True))
    if any(event.distance for event in pairs.reference.events) and all(
        event.distance is not None for event in pairs.prediction.events
    ):
        totals = totals if version in FRAMEWISE else seld_counts(pairs, "2024").sum(axis=0)
        columns["relative_distance_error"] = [distance_error(row[None]) for row in totals]
    return columns
