"""Scores class by class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._core import Label
from ._detection import event_counts, f1, segment_counts
from ._pairs import pair_up, ratio
from ._seld import seld_counts, summarize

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
        directions, also ``seld_f1``, ``localization_error`` and ``localization_recall``.
    """
    import pandas as pd

    pairs = pair_up(y_true, y_pred, labels)
    reference, predicted, correct, _ = segment_counts(pairs, segment).sum(axis=0).T
    events = event_counts(pairs, collar, offset_ratio).sum(axis=0)
    columns = {
        "events": events[:, 0].astype(int),
        "detections": events[:, 1].astype(int),
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, reference),
        "f1": ratio(2 * correct, reference + predicted),
        "error_rate": (reference + predicted - 2 * correct) / reference.clip(1),
        "event_f1": [f1(row[None]) for row in events],
    }
    everything = pairs.reference.events + pairs.prediction.events
    if everything and all(event.azimuth is not None for event in everything):
        totals = seld_counts(pairs, version, max_angle).sum(axis=0)
        scores = [summarize(row[None], version) for row in totals]
        columns["seld_f1"] = [score.f1 for score in scores]
        columns["localization_error"] = [score.localization_error for score in scores]
        columns["localization_recall"] = [score.localization_recall for score in scores]
    return pd.DataFrame(columns, index=pd.Index(pairs.classes, name="label"))
