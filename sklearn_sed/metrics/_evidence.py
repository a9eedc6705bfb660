"""Deciding which detections a reference judges, and how."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np

from .._core import Events, FrameScores, Label, as_list
from .._utils import TIME_ROUNDING
from ..exceptions import InputError
from ._estimates import Evidence
from ._frame_reference import FrameReference, align_scores
from ._pairs import Pairs, pair_up
from ._ranking import Ranking
from ._surveyed import to_seconds, without_verdicts
from ._types import Durations, EventLists, ScoreLists

_STEPS = 1000  # frame scores are rounded down to so many thresholds


def gather_evidence(
    y_true: EventLists,
    y_pred: EventLists | ScoreLists,
    labels: Iterable[Label] | None,
    min_overlap: float,
    durations: Durations | None,
) -> dict[Label, Evidence]:
    """Return each class's evidence, from scored events or from frame scores."""
    if isinstance(y_true, Mapping) and isinstance(y_pred, Mapping):
        is_partial = any(isinstance(e, Events) and e.reviewed is not None for e in y_true.values())
        if is_partial and y_true.keys() & y_pred.keys():
            y_true = cast(EventLists, dict.fromkeys(y_pred) | dict(y_true))
    if not isinstance(y_pred, Mapping):
        y_pred = cast("EventLists | ScoreLists", as_list(y_pred, "y_pred"))
    items = y_pred.values() if isinstance(y_pred, Mapping) else y_pred
    if not any(isinstance(item, FrameScores) for item in items):
        pairs = pair_up(y_true, cast(EventLists, y_pred), labels)
        return _from_events(pairs, min_overlap, durations)
    if durations is not None:
        raise InputError("False alarms are events. Give the output of predict, not predict_proba.")
    references, scores, classes = align_scores(y_true, cast(ScoreLists, y_pred), labels)
    truth = [FrameReference(*pair) for pair in zip(references, scores, strict=True)]
    return {label: _from_frames(truth, label) for label in classes}


def _from_events(
    pairs: Pairs, min_overlap: float, durations: Durations | None
) -> dict[Label, Evidence]:
    hours = None if durations is None else to_seconds(durations, pairs.names) / 3600
    if hours is not None and len(hours) and not hours.any():
        raise InputError("The durations are all 0. Give each recording's length in seconds.")
    ranking, found = Ranking(pairs, min_overlap), pairs.prediction
    # A detection that was reviewed by itself is rejected, or right with other edges.
    is_checked = pairs.is_reviewed & ~without_verdicts(pairs).is_reviewed
    has_verdict = is_checked | _is_accepted(pairs, is_checked)
    is_hit = np.where(has_verdict, pairs.overlaps_event, ranking.is_hit)
    # A call that was marked by ear outside reviewed time says nothing about precision.
    is_judged = pairs.is_reviewed | has_verdict
    evidence = {}
    for column, label in enumerate(pairs.classes):
        rows = found.column == column
        evidence[label] = Evidence(
            ranking.score[rows],
            is_judged[rows],
            is_hit[rows],
            pairs.overlaps_event[rows],
            found.recording[rows],
            found.onset[rows],
            n_events=int(np.sum(pairs.reference.column == column)),
            has_verdicts=bool(has_verdict[rows].any()),
            hours=hours,
        )
    return evidence


def _is_accepted(pairs: Pairs, is_checked: np.ndarray) -> np.ndarray:
    """Return which detections, outside reviewed time, the reference lists with the same times."""
    found, truth = pairs.spans(pairs.prediction), pairs.spans(pairs.reference)
    rows, columns, _ = found.overlaps(truth)
    shift = np.maximum(
        np.abs(found.start[rows] - truth.start[columns]),
        np.abs(found.stop[rows] - truth.stop[columns]),
    )
    is_same = np.zeros(len(found.cell), bool)
    is_same[rows[shift <= TIME_ROUNDING]] = True
    is_same &= ~pairs.is_reviewed
    if is_checked.any():
        return is_same
    # Without any rejection, these may be marked calls whose edges agree by chance, or on a grid.
    is_marked = pairs.overlaps_event & ~pairs.is_reviewed
    has_false_alarms = (pairs.is_reviewed & ~pairs.overlaps_event).any()
    return is_same & (2 * is_same.sum() > is_marked.sum() and not has_false_alarms)


def _from_frames(truth: list[FrameReference], label: Label) -> Evidence:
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
    weight = min(1, n_events / n_frames) if n_frames else 1
    score = np.floor(score * np.float32(_STEPS)).astype(float) / _STEPS
    is_hit, unused = is_active > 0, np.empty(0)
    return Evidence(score, is_reviewed > 0, is_hit, is_hit, unused, unused, n_frames, weight=weight)
