"""Precision and recall against the threshold, class by class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._core import Label
from .._utils import check_number
from ._estimates import RATE, estimate_curve
from ._evidence import gather_evidence
from ._types import Durations, EventLists, ScoreLists

if TYPE_CHECKING:
    import pandas as pd


def precision_recall_curves(
    y_true: EventLists,
    y_pred: EventLists | ScoreLists,
    *,
    labels: Iterable[Label] | None = None,
    durations: Durations | None = None,
    min_overlap: float = 0.3,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Return each class's precision and recall when scores below a threshold are dropped.

    Parameters
    ----------
    y_true : sequence of Events, or dict of Events by file name
        Labels, whole or partial, or verdicts: accepted events, and rejected spans reviewed for
        one class. With verdicts, unjudged detections count by a calibration curve, and recall
        is relative to the calls that were detected at all, or marked as missed. A partly
        known dict may leave out recordings.
    y_pred : sequence or dict of Events, or of FrameScores
        All detections, judged or not, each with a ``score``; from recordings that the model was
        not trained on. FrameScores are counted frame by frame, without smoothing.
    labels : list, optional
    durations : sequence or dict of float, or float, optional
        The seconds of each recording, judged or not, for false alarms an hour.
    min_overlap : float, default=0.3
        As in :func:`average_precision`.
    confidence : float, default=0.95

    Returns
    -------
    DataFrame
        Rows of ``label`` and a falling ``threshold``; ``precision``, ``recall`` and, with
        `durations`, ``false_alarms_per_hour``, each with ``_low`` and ``_high``; the
        ``detections`` kept, how many of them are ``judged`` and ``correct``, and the ``effective``
        number of independent verdicts; and the ``probability`` that a detection with just this
        score is right. What can't be estimated is NaN.
    """
    import pandas as pd

    confidence = check_confidence(confidence)
    tables = [
        pd.DataFrame({"label": label, **estimate_curve(evidence, confidence)})
        for label, evidence in gather_evidence(
            y_true, y_pred, labels, min_overlap, durations
        ).items()
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=["label", *curve_columns(durations is not None)])


def curve_columns(with_rate: bool) -> list[str]:
    estimates = ["precision", "recall", *[RATE] * with_rate]
    bounded = [name + end for name in estimates for end in ("", "_low", "_high")]
    return ["threshold", *bounded, "detections", "judged", "correct", "effective", "probability"]


def check_confidence(confidence: float) -> float:
    return min(check_number(confidence, "confidence", 0, 1, above=True), 1 - 1e-12)
