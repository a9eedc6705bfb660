"""Scores class by class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Label
from ._counts import event_counts, f1, segment_counts, tag_counts
from ._pairs import Pairs, pair_up, ratio
from ._seld import distance_error, summarize
from ._seld_counts import FRAMEWISE, seld_counts

if TYPE_CHECKING:
    import pandas as pd


def class_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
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
    labels, segment, collar, offset_ratio, version, max_angle
        As in :func:`segment_f1_score`, :func:`event_f1_score` and :func:`seld_scores`.

    Returns
    -------
    DataFrame
        The numbers of reference ``events`` and of ``detections``; the segment-based
        ``precision``, ``recall``, ``f1`` and ``error_rate``; and ``event_f1``. If both sides have
        directions, also ``seld_f1``, ``localization_error`` and ``localization_recall``; with
        distances, ``relative_distance_error``, by the 2024 rules unless `version` is 2025. If the
        reference has tags, also ``recordings``, in which the class occurs, and ``tag_f1``.
    """
    import pandas as pd

    pairs = pair_up(y_true, y_pred, labels)
    reference, predicted, correct, _ = segment_counts(pairs, segment).sum(axis=0).T
    events = event_counts(pairs, collar, offset_ratio).sum(axis=0)
    columns: dict[str, Any] = {
        "events": pairs.tally(pairs.cell(pairs.reference)).sum(axis=0).astype(int),
        "detections": events[:, 1].astype(int),
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, reference),
        "f1": ratio(2 * correct, reference + predicted),
        "error_rate": (reference + predicted - 2 * correct) / reference.clip(1),
        "event_f1": [f1(row[None]) for row in events],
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
    return table[is_counted] if labels is None else table


def _spatial_columns(pairs: Pairs, version: str, max_angle: float) -> dict[str, Any]:
    totals = seld_counts(pairs, version, max_angle).sum(axis=0)
    scores = np.array([summarize(row[None], version) for row in totals])
    names = ("seld_f1", "localization_error", "localization_recall")
    columns: dict[str, Any] = dict(zip(names, scores.T[1:], strict=True))
    if any(event.distance for event in pairs.reference.events) and all(
        event.distance is not None for event in pairs.prediction.events
    ):
        totals = totals if version in FRAMEWISE else seld_counts(pairs, "2024").sum(axis=0)
        columns["relative_distance_error"] = [distance_error(row[None]) for row in totals]
    return columns
