"""The polyphonic sound detection score (Bilen et al., 2020), over every threshold."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress

import numpy as np

from .._core import Label
from .._utils import TOLERANCE, check_number, expand
from ._frame_reference import FrameReference, align_scores, seconds_on
from ._runs import runs_of_each
from ._types import EventLists, ScoreLists


def psds(
    y_true: EventLists,
    y_score: ScoreLists,
    *,
    labels: Iterable[Label] | None = None,
    dtc: float = 0.7,
    gtc: float = 0.7,
    cttc: float = 0.3,
    alpha_ct: float = 0.0,
    alpha_st: float = 1.0,
    max_efpr: float = 100.0,
) -> float:
    """Area under the curve of events found against false positives an hour.

    It needs no threshold, since every one is tried (Ebbers et al., 2022). The defaults are DCASE
    Task 4's scenario 1; scenario 2 is ``dtc=0.1, gtc=0.1, alpha_ct=0.5``. Overlapping reference
    events of one class count as one, and a point label fills the frame that it lies in. Only the
    time in which a class is known is scored, and makes up its hours.

    Parameters
    ----------
    y_true : sequence of Events, or dict of Events by file name
    y_score : sequence or dict of FrameScores
        From ``predict_proba``. They are scored as they are, without smoothing.
    labels : list, optional
        The classes to score; by default those with a reference event.
    dtc : float, default=0.7
        A detection is false unless this share of it lies on reference events of its class.
    gtc : float, default=0.7
        A reference event is found once detections that aren't false cover this share of it.
    cttc : float, default=0.3
        A false detection with this share on another class's events is a cross-trigger.
    alpha_ct : float, default=0.0
        Weight of cross-triggers in the false positive rate.
    alpha_st : float, default=1.0
        Weight of the penalty for unequal results across classes.
    max_efpr : float, default=100.0
        False positives an hour up to which the curve counts.

    Returns
    -------
    float
        Between 0 and 1.
    """
    for name, value in {"dtc": dtc, "gtc": gtc, "cttc": cttc}.items():
        check_number(value, name, 0, 1, above=True)
    check_number(alpha_ct, "alpha_ct")
    check_number(alpha_st, "alpha_st")
    check_number(max_efpr, "max_efpr", above=True)
    references, scores, classes = align_scores(y_true, y_score, labels)
    if not classes:
        return 0.0
    truth = [FrameReference(*pair) for pair in zip(references, scores, strict=True)]
    curves = []
    for label in classes:
        known = [item.seconds_known(label) for item in truth]
        # What one cross-trigger on each other class adds to the false positive rate.
        costs = {}
        for other in classes if alpha_ct else ():
            seconds = sum(item.seconds_of(other, label) for item in truth)
            if other != label and seconds:
                costs[other] = alpha_ct / (len(classes) - 1) / (seconds / 3600)
        per_hour = 3600 / max(sum(known), TOLERANCE)
        scored = [t for t in compress(truth, known) if label in t.scores.classes]
        runs = runs_of_each(item.judged_scores(label) for item in scored)
        changes = [
            _changes(item, bounds, levels, label, costs, per_hour, (dtc, gtc, cttc))
            for item, (bounds, levels) in zip(scored, runs, strict=True)
        ]
        n_events = sum(len(item.events(label)) for item in truth)
        curves.append(_curve(np.concatenate([np.empty((0, 3)), *changes]), n_events))

    rates = np.unique(np.concatenate([[max_efpr], *(rate for rate, _ in curves)]).clip(0, max_efpr))
    found = np.array([hit[np.searchsorted(rate, rates[:-1], "right") - 1] for rate, hit in curves])
    effective = np.maximum(found.mean(axis=0) - alpha_st * found.std(axis=0), 0)
    return float(effective @ np.diff(rates) / max_efpr)


def _changes(
    truth: FrameReference,
    bounds: np.ndarray,
    levels: np.ndarray,
    label: Label,
    cross_costs: dict[Label, float],
    false_cost: float,
    shares: tuple[float, float, float],
) -> np.ndarray:
    """Return rows of (threshold, change in events found, change in false positive rate)."""
    dtc, gtc, cttc = shares
    spans, events = truth.edges[bounds], truth.events(label)
    lengths = np.diff(spans)[:, 0] if truth.is_complete else seconds_on(spans, truth.known(label))
    is_false = seconds_on(spans, events) < dtc * lengths - TOLERANCE
    false, needed = spans[is_false], cttc * lengths[is_false] - TOLERANCE
    cost = np.full(len(false), false_cost)
    for other, extra in cross_costs.items():
        cost += extra * (seconds_on(false, truth.events(other)) >= needed)
    rows = [np.column_stack([levels[is_false].ravel(), np.zeros(2 * len(cost)), _on_off(cost)])]

    is_real = ~is_false & (lengths > 0)
    spans, levels = spans[is_real], levels[is_real]
    run, event = expand(
        np.searchsorted(events[:, 1], spans[:, 0], "right"),
        np.searchsorted(events[:, 0], spans[:, 1]),
    )
    shared = np.minimum(spans[run, 1], events[event, 1]) - np.maximum(
        spans[run, 0], events[event, 0]
    )
    # Follow each event's coverage as the threshold falls. It starts and ends at zero, so one
    # cumulative sum serves all events.
    event, level = np.repeat(event, 2), levels[run].ravel()
    order = np.lexsort((-level, event))
    needed = gtc * (events[:, 1] - events[:, 0])[event[order]] - TOLERANCE
    is_found = np.cumsum(_on_off(shared)[order]) >= needed
    found = np.diff(is_found.astype(float), prepend=0)
    rows.append(np.column_stack([level[order], found, np.zeros(len(found))]))
    return np.concatenate(rows)


def _on_off(amounts: np.ndarray) -> np.ndarray:
    """Return each amount followed by its negative: for where a run appears, and where it merges."""
    return np.outer(amounts, [1, -1]).ravel()


def _curve(changes: np.ndarray, n_events: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rising false positive rates, and the best share of events found up to each."""
    changes = changes[changes[:, 0] >= 0]
    changes = changes[np.argsort(-changes[:, 0])]
    is_last = np.diff(changes[:, 0], append=-1) != 0
    found, rate = np.vstack([[0, 0], np.cumsum(changes[:, 1:], axis=0)[is_last]]).T
    rate = rate.round(6).clip(0)  # sums that should cancel leave rounding errors
    order = np.argsort(rate, kind="stable")
    return rate[order], np.maximum.accumulate(found[order]) / max(1, n_events)
