"""Segment-based and event-based detection scores (Mesaros, Heittola and Virtanen, 2016).

They count nothing where the reference is unknown. A reference of tags alone has no times to
compare, so then each recording counts as one segment, or one event.
"""

from __future__ import annotations

from collections.abc import Iterable

from .._core import Label
from ._counts import (
    error_rate,
    event_counts,
    f1,
    precision,
    precision_counts,
    recall,
    segment_counts,
    tag_counts,
)
from ._pairs import pair_up, pool
from ._types import EventLists


def segment_error_rate(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    segment: float = 1.0,
) -> float:
    """Substitutions, deletions and insertions over active reference classes, segment by segment.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty. Nothing counts where
        `y_true` is unknown. If it has tags alone, each recording is scored as a whole.
    labels : list, optional
        The classes to score; by default those of both sides.
    segment : float, default=1.0
        Seconds. An event activates every segment that it overlaps.

    Returns
    -------
    float
        0 is perfect, and predicting nothing gives 1.
    """
    return error_rate(segment_counts(pair_up(y_true, y_pred, labels), segment).sum(axis=0))


def segment_f1_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    segment: float = 1.0,
    average: str = "micro",
) -> float:
    """F1 score over (segment, class) pairs.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty. Nothing counts where
        `y_true` is unknown. If it has tags alone, each recording is scored as a whole.
    labels : list, optional
        The classes to score; by default those of both sides.
    segment : float, default=1.0
        Seconds. An event activates every segment that it overlaps.
    average : {"micro", "macro"}, default="micro"
        Pool all classes' counts, or average their scores.

    Returns
    -------
    float
    """
    return f1(pool(segment_counts(pair_up(y_true, y_pred, labels), segment), labels), average)


def segment_recall_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    segment: float = 1.0,
    average: str = "micro",
) -> float:
    """Share of the reference's (segment, class) pairs that are detected.

    Parameters
    ----------
    y_true, y_pred, labels, segment, average
        As in :func:`segment_f1_score`.

    Returns
    -------
    float
    """
    return recall(pool(segment_counts(pair_up(y_true, y_pred, labels), segment), labels), average)


def event_f1_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    average: str = "micro",
) -> float:
    """F1 score over whole events, under the best one-to-one matching.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty. Nothing counts where
        `y_true` is unknown. If it has tags alone, each recording is scored as a whole.
    labels : list, optional
        The classes to score; by default those of both sides.
    collar : float, default=0.2
        Seconds by which an onset or offset may be off.
    offset_ratio : float, default=0.5
        An offset may also be off by this share of the reference event's length.
    average : {"micro", "macro"}, default="micro"
        Pool all classes' counts, or average their scores.

    Returns
    -------
    float
    """
    counts = event_counts(pair_up(y_true, y_pred, labels), collar, offset_ratio)
    return f1(pool(counts, labels), average)


def event_precision_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    average: str = "micro",
) -> float:
    """Share of the detections that match a reference event.

    With partial labels, only the detections in reviewed spans count, since nobody marked the
    false alarms elsewhere. With nothing but verdicts, it is the share of those that were judged.

    Parameters
    ----------
    y_true, y_pred, labels, collar, offset_ratio, average
        As in :func:`event_f1_score`.

    Returns
    -------
    float
        0 if no detection counts.
    """
    counts = precision_counts(pair_up(y_true, y_pred, labels), collar, offset_ratio)
    return precision(pool(counts, labels), average)


def event_recall_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    collar: float = 0.2,
    offset_ratio: float = 0.5,
    average: str = "micro",
) -> float:
    """Share of the reference events that a detection matches.

    Parameters
    ----------
    y_true, y_pred, labels, collar, offset_ratio, average
        As in :func:`event_f1_score`.

    Returns
    -------
    float
        0 if there is no reference event.
    """
    counts = event_counts(pair_up(y_true, y_pred, labels), collar, offset_ratio)
    return recall(pool(counts, labels), average)


def tag_f1_score(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    labels: Iterable[Label] | None = None,
    average: str = "micro",
) -> float:
    """F1 score over (recording, class) pairs: which classes occur, whenever they do.

    A class occurs if it has a tag or an event. Predicting one that doesn't is a false alarm
    only in reviewed time.

    Parameters
    ----------
    y_true, y_pred, labels, average
        As in :func:`segment_f1_score`.

    Returns
    -------
    float
    """
    return f1(pool(tag_counts(pair_up(y_true, y_pred, labels)), labels), average)
