"""The orders in which detections come up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._core import Event, Events, EventsLike, Label, to_events
from .._utils import check_choice
from ..exceptions import InputError
from ..io import name_key
from ._verdicts import Detection, Verdict

if TYPE_CHECKING:
    import pandas as pd

ORDERS = ("best", "uncertain", "spread", "time")


def order_queue(
    detections: Mapping[str, EventsLike], order: str = "best", *, label: Label | None = None
) -> list[Detection]:
    """Put detections in the order in which the page shows them.

    Parameters
    ----------
    detections : dict of Events by file name
    order : {"best", "uncertain", "spread", "time"}, default="best"
        The highest score first; the nearest to 0.5 first (to the median, if the scores are not
        between 0 and 1); spread, so that the ranking is sampled evenly wherever you stop; or by
        recording and onset. Detections without a score rank last.
    label : str or int, optional
        Keep only this class.

    Returns
    -------
    list of Detection
    """
    items = [item for item in flatten(detections) if label in (None, item.event.label)]
    return [items[index] for index in ranking(scores_of(items), order)]


def queue_for_thresholds(
    detections: Mapping[str, EventsLike], thresholds: pd.DataFrame, verdicts: Iterable[Verdict] = ()
) -> list[Detection]:
    """Return the detections to judge next, for the classes that have too few verdicts.

    Parameters
    ----------
    detections : dict of Events by file name
    thresholds : DataFrame
        From :func:`~sklearn_sed.metrics.choose_thresholds`.
    verdicts : iterable of Verdict, such as a VerdictFile
        Their detections are not queued again.

    Returns
    -------
    list of Detection
        For each class, its ``more_verdicts``, spread over the scores from ``review_from`` up.
    """
    judged = {_key(v.filename, v.detected) for v in verdicts if v.detected}
    unjudged = defaultdict(list)
    for item in order_queue(detections, "best"):
        if _key(*item) not in judged:
            unjudged[name_key(str(item.event.label))].append(item)
    queue = []
    for label, count, lowest in thresholds[["more_verdicts", "review_from"]].dropna().itertuples():
        items = unjudged[name_key(str(label))]
        # Skipped verdicts may have left too few in that range; then go further down.
        n_above = max(np.sum(scores_of(items) >= lowest), min(count, len(items)))
        ranks = np.unique(np.linspace(0, n_above - 1, int(min(count, n_above))).round().astype(int))
        queue += [items[rank] for rank in ranks[_halvings(len(ranks))]]
    return queue


def only_needed(
    detections: Mapping[str, Events], thresholds: pd.DataFrame, verdicts: list[Verdict]
) -> dict[str, Events]:
    """Keep the detections that the thresholds need verdicts on, and those that have one."""
    if not (queue := queue_for_thresholds(detections, thresholds, verdicts)):
        raise InputError("The thresholds ask for no more verdicts on these detections.")
    kept = {_key(*item) for item in queue}
    kept.update(_key(v.filename, v.detected) for v in verdicts if v.detected)
    return {
        name: Events(event for event in events if _key(name, event) in kept)
        for name, events in detections.items()
    }


def _key(filename: str, event: Event) -> tuple[str, str, float, float]:
    """Identify a detection, even if a spreadsheet has rounded its times."""
    return filename, str(event.label), round(event.onset, 2), round(event.offset, 2)


def flatten(detections: Mapping[str, EventsLike]) -> list[Detection]:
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
