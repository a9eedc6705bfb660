"""The orders in which detections come up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core import Label, to_events
from .._utils import check_choice
from ._verdicts import Detection

ORDERS = ("best", "uncertain", "spread", "time")


def order_queue(
    detections: Mapping[str, Any], order: str = "best", *, label: Label | None = None
) -> list[Detection]:
    """Put detections in the order in which the page shows them.

    Parameters
    ----------
    detections : dict of Events by file name
    order : {"best", "uncertain", "spread", "time"}, default="best"
        The highest score first; the nearest to 0.5 first (to the median, if the scores are not
        between 0 and 1); so that the first few, however many, sample the ranking evenly; or by
        recording and onset. Detections without a score rank last.
    label : str or int, optional
        Keep only this class.

    Returns
    -------
    list of Detection
    """
    items = [item for item in flatten(detections) if label in (None, item.event.label)]
    return [items[index] for index in ranking(scores_of(items), order)]


def flatten(detections: Mapping[str, Any]) -> list[Detection]:
    """List the detections by recording and onset."""
    return [
        Detection(str(name), event)
        for name, events in detections.items()
        for event in sorted(to_events(events, str(name)), key=lambda e: (e.onset, e.offset))
    ]


def scores_of(items: list[Detection]) -> np.ndarray:
    return np.array([item.event.score for item in items], dtype=float)


def ranking(scores: np.ndarray, order: str) -> np.ndarray:
    """Return the positions of `scores` in the order of a queue. NaN sorts last."""
    check_choice(order, "order", ORDERS)
    if order == "time":
        return np.arange(len(scores))
    if order == "uncertain":
        is_probability = not ((scores < 0) | (scores > 1)).any()
        doubt = 0.5 if is_probability else np.nanmedian(scores)
        return np.argsort(np.abs(scores - doubt), kind="stable")
    best = np.argsort(-scores, kind="stable")
    return best if order == "best" else best[_halvings(len(scores))]


def _halvings(count: int) -> np.ndarray:
    """Order ``range(count)`` as the start, the middle, the quarters, the eighths and so on."""
    fractions = np.zeros(1)
    while len(fractions) < count:
        fractions = np.r_[fractions, fractions + 0.5 / len(fractions)]
    ranks, first_visits = np.unique((fractions * count).astype(int), return_index=True)
    return ranks[np.argsort(first_visits)] if count else ranks[:0]
