"""Precision and recall against the threshold, class by class."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Events, FrameScores, Label, as_list
from .._utils import check_number
from ._estimates import Curve, from_counts, from_verdicts
from ._framed import Framed, align_scores
from ._pairs import Pairs, pair_up
from ._ranking import Ranking

if TYPE_CHECKING:
    import pandas as pd

_SAME_TIME = 0.002  # seconds; tables round times
_STEPS = 1000  # of frame scores
COLUMNS = [
    "threshold",
    *(name + end for name in ("precision", "recall") for end in ("", "_low", "_high")),
    "detections",
    "judged",
    "correct",
    "effective",
]


def precision_recall_curves(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Label] | None = None,
    min_overlap: float = 0.3,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Return each class's precision and recall when scores below a threshold are dropped.

    Parameters
    ----------
    y_true : sequence of Events, or dict of Events by file name
        Labels, whole or partial, or verdicts: accepted events, and rejected spans reviewed for
        one class. A verdict stands for the unjudged detections nearest to it in score, and recall
        is then relative to the calls that were detected at all, or marked as missed. A partly
        known dict may leave out recordings.
    y_pred : sequence or dict of Events, or of FrameScores
        All detections, judged or not, each with a ``score``; from recordings that the model was
        not trained on. FrameScores are counted frame by frame, without smoothing.
    labels : list, optional
    min_overlap : float, default=0.3
        As in :func:`average_precision`.
    confidence : float, default=0.95

    Returns
    -------
    DataFrame
        Rows of ``label`` and a falling ``threshold``; ``precision`` and ``recall``, each with
        ``_low`` and ``_high``; the ``detections`` kept, how many of them are ``judged`` and
        ``correct``, and the ``effective`` number of independent verdicts. What can't be estimated
        is NaN.
    """
    import pandas as pd

    curves = class_curves(y_true, y_pred, labels, min_overlap, confidence)
    tables = [pd.DataFrame({"label": label, **curve}) for label, curve in curves.items()]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=["label", *COLUMNS])


def class_curves(
    y_true: Any, y_pred: Any, labels: Iterable[Label] | None, min_overlap: float, confidence: float
) -> dict[Label, Curve]:
    confidence = min(check_number(confidence, "confidence", 0, 1, above=True), 1 - 1e-12)
    if isinstance(y_true, Mapping) and isinstance(y_pred, Mapping):
        is_partial = any(isinstance(e, Events) and e.reviewed is not None for e in y_true.values())
        if is_partial and y_true.keys() & y_pred.keys():
            y_true = {**dict.fromkeys(y_pred), **y_true}
    y_pred = y_pred if isinstance(y_pred, Mapping) else as_list(y_pred, "y_pred")
    items = y_pred.values() if isinstance(y_pred, Mapping) else y_pred
    if any(isinstance(item, FrameScores) for item in items):
        references, scores, classes = align_scores(y_true, y_pred, labels)
        truth = [Framed(*pair) for pair in zip(references, scores, strict=True)]
        return {label: _frame_curve(truth, label, confidence) for label in classes}

    pairs = pair_up(y_true, y_pred, labels)
    ranking = Ranking(pairs, min_overlap)
    has_verdicts = _has_verdicts(pairs, ranking)
    # A call that was marked by ear, outside reviewed time, says nothing of precision.
    is_judged = ranking.is_judged if has_verdicts else ranking.is_reviewed
    estimate = from_verdicts if has_verdicts else from_counts
    curves = {}
    for column, label in enumerate(pairs.classes):
        own = pairs.prediction.column == column
        n_events = int((pairs.reference.column == column).sum())
        curves[label] = estimate(
            ranking.score[own], is_judged[own], ranking.is_hit[own], n_events, confidence
        )
    return curves


def _has_verdicts(pairs: Pairs, ranking: Ranking) -> bool:
    """Say whether the reference rejects a detection, or lists one with its very times."""
    found, truth = pairs.prediction, pairs.reference
    accepted = np.flatnonzero(ranking.is_hit & ~ranking.is_reviewed)
    partner = ranking.partner[accepted]
    shifts = np.abs(found.onset[accepted] - truth.onset[partner])
    shifts += np.abs(found.offset[accepted] - truth.offset[partner])
    return bool((shifts <= _SAME_TIME).any()) or any(
        len(span) == 3 and span[1] < np.inf for e in truth.items for span in e.reviewed or ()
    )


def _frame_curve(truth: list[Framed], label: Label, confidence: float) -> Curve:
    parts, n_frames = [np.empty((3, 0), np.float32)], 0
    for item in truth:
        is_active = item.active(label)
        n_frames += int(is_active.sum())
        if label in item.scores.classes:
            columns = (item.judged_scores(label), item.is_reviewed(label), is_active)
            parts.append(np.stack(columns)[:, columns[0] >= 0])
    score, is_reviewed, is_active = np.hstack(parts)
    # An event's frames are right or wrong together, so they count as one trial.
    n_events = sum(len(item.events(label)) for item in truth)
    worth = min(1, n_events / n_frames) if n_frames else 1
    score = np.floor(score * np.float32(_STEPS)).astype(float) / _STEPS
    return from_counts(score, is_reviewed > 0, is_active > 0, n_frames, confidence, worth)
