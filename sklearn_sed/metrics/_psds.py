"""The polyphonic sound detection score (Bilen et al., 2020), over every threshold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import Events, FrameScores, Label
from .._utils import TOLERANCE, check_number, expand
from ..exceptions import InputError
from ._pairs import align, scored_classes


def psds(
    y_true: Any,
    y_score: Any,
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
    events of one class count as one.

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
    names, references, scores = align(y_true, y_score, None)
    for name, item in zip(names, scores, strict=True):
        if not isinstance(item, FrameScores):
            raise InputError(f"psds needs FrameScores from predict_proba, but {name} has none.")
    classes = scored_classes(labels, {event.label for events in references for event in events})
    hours = sum(item.duration for item in scores) / 3600
    if not classes or hours == 0:
        return 0.0

    truth = [{label: _merged(events, label) for label in classes} for events in references]
    class_hours = {c: sum(np.diff(spans[c]).sum() for spans in truth) / 3600 for c in classes}
    curves = []
    for label in classes:
        # What one cross-trigger on each other class adds to the false positive rate.
        costs = {
            other: alpha_ct / (len(classes) - 1) / class_hours[other]
            for other in classes
            if alpha_ct and other != label and class_hours[other]
        }
        changes = [
            _changes(item, label, spans, costs, 1 / hours, (dtc, gtc, cttc))
            for item, spans in zip(scores, truth, strict=True)
            if label in item.classes
        ]
        n_events = sum(len(spans[label]) for spans in truth)
        curves.append(_curve(np.concatenate([np.empty((0, 3)), *changes]), n_events))

    rates = np.unique(np.concatenate([[max_efpr], *(rate for rate, _ in curves)]).clip(0, max_efpr))
    found = np.array([hit[np.searchsorted(rate, rates[:-1], "right") - 1] for rate, hit in curves])
    effective = np.maximum(found.mean(axis=0) - alpha_st * found.std(axis=0), 0)
    return float(effective @ np.diff(rates) / max_efpr)


def _merged(events: Events, label: Label) -> np.ndarray:
    """Return one class's events as disjoint (onset, offset) rows."""
    rows: list[list[float]] = []
    for onset, offset in sorted((e.onset, e.offset) for e in events if e.label == label):
        if rows and onset < rows[-1][1]:
            rows[-1][1] = max(rows[-1][1], offset)
        elif offset > onset:
            rows.append([onset, offset])
    return np.reshape(rows, (-1, 2))


def _detections(values: np.ndarray) -> np.ndarray:
    """List every run that some threshold gives, as rows of (start, stop, appears, merges).

    A run exists for thresholds from its lowest value down to its higher neighbour's.
    """
    runs = []
    rising: list[tuple[int, float]] = [(0, -1.0)]
    for index, value in enumerate([*values.tolist(), -1.0]):
        start = index
        while rising[-1][1] > value:
            start, level = rising.pop()
            runs.append((start, index, level, max(value, rising[-1][1])))
        if rising[-1][1] < value:
            rising.append((start, value))
    return np.array(runs)


def _changes(
    scores: FrameScores,
    label: Label,
    truth: dict[Label, np.ndarray],
    cross_costs: dict[Label, float],
    false_cost: float,
    shares: tuple[float, float, float],
) -> np.ndarray:
    """Return rows of (threshold, change in events found, change in false positive rate)."""
    dtc, gtc, cttc = shares
    runs = _detections(scores.values[:, scores.classes.index(label)])
    spans, levels = scores.frame_edges()[runs[:, :2].astype(int)], runs[:, 2:]
    is_real = spans[:, 1] > spans[:, 0]
    spans, levels = spans[is_real], levels[is_real]
    lengths = spans[:, 1] - spans[:, 0]
    is_false = _overlap(spans, truth[label]) < dtc * lengths - TOLERANCE
    cost = np.full(is_false.sum(), false_cost)
    for other, extra in cross_costs.items():
        cost += extra * (_overlap(spans, truth[other]) >= cttc * lengths - TOLERANCE)[is_false]
    rows = [np.column_stack([levels[is_false].ravel(), np.zeros(2 * len(cost)), _on_off(cost)])]

    spans, levels, events = spans[~is_false], levels[~is_false], truth[label]
    run, event = expand(
        np.searchsorted(events[:, 1], spans[:, 0], "right"),
        np.searchsorted(events[:, 0], spans[:, 1]),
    )
    shared = np.minimum(spans[run, 1], events[event, 1]) - np.maximum(
        spans[run, 0], events[event, 0]
    )
    # Event by event, follow its coverage as the threshold falls; it starts and ends at zero.
    event, level = np.repeat(event, 2), levels[run].ravel()
    order = np.lexsort((-level, event))
    needed = gtc * (events[:, 1] - events[:, 0])[event[order]] - TOLERANCE
    is_found = np.cumsum(_on_off(shared)[order]) >= needed
    found = np.diff(is_found.astype(float), prepend=0)
    rows.append(np.column_stack([level[order], found, np.zeros(len(found))]))
    return np.concatenate(rows)


def _on_off(amounts: np.ndarray) -> np.ndarray:
    return np.outer(amounts, [1, -1]).ravel()


def _overlap(spans: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Return the seconds of each span that lie on the disjoint, ordered events."""
    if len(events) == 0:
        return np.zeros(len(spans))
    covered = np.repeat(np.r_[0, np.cumsum(np.diff(events))], 2)[1:-1]
    return np.diff(np.interp(spans, events.ravel(), covered))[:, 0]


def _curve(changes: np.ndarray, n_events: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rising false positive rates, and the best share of events found up to each."""
    changes = changes[changes[:, 0] >= 0]
    changes = changes[np.argsort(-changes[:, 0])]
    is_last = np.diff(changes[:, 0], append=-1) != 0
    found, rate = np.vstack([[0, 0], np.cumsum(changes[:, 1:], axis=0)[is_last]]).T
    rate = rate.round(6).clip(0)  # sums that should cancel leave rounding errors
    order = np.argsort(rate, kind="stable")
    return rate[order], np.maximum.accumulate(found[order]) / max(1, n_events)
