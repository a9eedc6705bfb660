"""Confidence intervals from resampling recordings or groups."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from .._core import Events, as_list
from .._utils import check_count, check_number, draw_seeds
from ..exceptions import InputError
from ._counts import error_rate, event_counts, f1, segment_counts, tag_counts
from ._detection import event_f1_score, segment_error_rate, segment_f1_score, tag_f1_score
from ._pairs import align, pair_up, pool
from ._seld import (
    distance_error,
    localization_error,
    localization_recall,
    relative_distance_error,
    seld_scores,
    summarize,
)
from ._seld_counts import distance_counts, seld_counts

# Our metrics are sums of per-recording counts, so a resample is a weighted sum, not a rescoring.
_COUNTED: dict[Any, tuple[Callable[..., np.ndarray], Callable[..., Any]]] = {
    segment_error_rate: (segment_counts, lambda totals, _: error_rate(totals)),
    segment_f1_score: (segment_counts, lambda totals, o: f1(totals, o["average"])),
    event_f1_score: (event_counts, lambda totals, o: f1(totals, o["average"])),
    tag_f1_score: (tag_counts, lambda totals, o: f1(totals, o["average"])),
    seld_scores: (seld_counts, lambda totals, o: _seld(totals, o)),
    localization_error: (seld_counts, lambda totals, o: _seld(totals, o)[2]),
    localization_recall: (seld_counts, lambda totals, o: _seld(totals, o)[3]),
    relative_distance_error: (distance_counts, lambda t, o: distance_error(t, o["average"])),
}


class Interval(NamedTuple):
    """An estimate and its confidence interval. For :func:`seld_scores`, each is a SELDScores."""

    estimate: Any
    low: Any
    high: Any


def bootstrap_score(
    metric: Callable[..., Any],
    y_true: Any,
    y_pred: Any,
    *,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    **options: Any,
) -> Interval:
    """Return a pooled score with a percentile bootstrap interval.

    Parameters
    ----------
    metric : callable
        Such as :func:`segment_f1_score`; any ``metric(y_true, y_pred, **options)`` will do.
    y_true, y_pred : sequences of Events, or dicts of Events by file name
    groups : sequence or dict, optional
        Resample these, such as sites, instead of recordings. A handful gives a crude interval.
    confidence : float, default=0.95
    n_resamples : int, default=1000
    random_state : int, default=0
    **options
        Passed to `metric`.

    Returns
    -------
    Interval
    """
    y_true = _converted(y_true)
    score = _weighted(metric, y_true, y_pred, options)
    return _interval(score, _weights(y_true, groups, n_resamples, random_state), confidence)


def bootstrap_difference(
    metric: Callable[..., Any],
    y_true: Any,
    y_pred_a: Any,
    y_pred_b: Any,
    *,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    **options: Any,
) -> Interval:
    """Return system A's score minus system B's, both scored on the same resamples.

    Parameters
    ----------
    metric : callable
    y_true, y_pred_a, y_pred_b : sequences of Events, or dicts of Events by file name
    groups, confidence, n_resamples, random_state, **options
        As in :func:`bootstrap_score`.

    Returns
    -------
    Interval
        If it excludes 0, the choice of test recordings is unlikely to explain the difference.
    """
    y_true = _converted(y_true)
    a, b = (_weighted(metric, y_true, y_pred, options) for y_pred in (y_pred_a, y_pred_b))

    def difference(weights: np.ndarray) -> Any:
        first = a(weights)
        return _like(first, np.subtract(first, b(weights)))

    return _interval(difference, _weights(y_true, groups, n_resamples, random_state), confidence)


def _converted(y_true: Any) -> Any:
    names, references, _ = align(y_true, {} if isinstance(y_true, Mapping) else [()] * len(y_true))
    return dict(zip(names, references, strict=True)) if isinstance(y_true, Mapping) else references


def _weighted(metric: Any, y_true: Any, y_pred: Any, options: dict[str, Any]) -> Callable[..., Any]:
    """Return the score as a function of how often each recording is drawn."""
    if isinstance(metric, partial) and not metric.args:
        metric, options = metric.func, metric.keywords | options
    if metric not in _COUNTED:
        _, references, predictions = align(y_true, y_pred)

        def rescore(weights: np.ndarray) -> Any:
            drawn = np.repeat(np.arange(len(weights)), weights)
            return metric(
                [references[i] for i in drawn], [predictions[i] for i in drawn], **options
            )

        return rescore

    call = inspect.signature(metric).bind(y_true, y_pred, **options)
    call.apply_defaults()
    settings = call.kwargs
    tally, finish = _COUNTED[metric]
    counting = {key: value for key, value in settings.items() if key not in ("labels", "average")}
    counts = tally(pair_up(y_true, y_pred, settings["labels"]), **counting)
    return lambda weights: finish(pool(counts, settings["labels"], weights), settings)


def _seld(totals: np.ndarray, options: dict[str, Any]) -> Any:
    return summarize(totals, options["version"], options["average"])


def _weights(y_true: Any, groups: Any, n_resamples: int, random_state: Any) -> Iterator[np.ndarray]:
    """Yield how often each recording counts: first once each, then for every resample."""
    if isinstance(groups, Mapping):
        groups = [groups[name] for name in y_true]
    names = range(len(y_true)) if groups is None else as_list(groups, "groups")
    if len(names) != len(y_true):
        raise InputError(f"groups has {len(names)} entries for {len(y_true)} recordings.")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    if len(numbers) < 2:
        raise InputError("An interval needs at least two recordings or groups to resample.")
    member = np.array([numbers[name] for name in names])
    rng = np.random.default_rng(draw_seeds(random_state, 1))
    yield np.ones(len(member), int)
    references: list[Events] = list(y_true.values() if isinstance(y_true, Mapping) else y_true)
    has_events = np.array([len(events) > 0 for events in references])
    if not has_events.any():
        has_events = np.array([len(events.tags) > 0 for events in references])
    odds = np.full(len(numbers), 1 / len(numbers))
    draws = (rng.multinomial(len(numbers), odds)[member] for _ in count())
    # Without a reference event there is nothing to score: even a perfect system would get 0.
    usable = (draw for draw in draws if draw[has_events].any() or not has_events.any())
    yield from islice(usable, check_count(n_resamples, "n_resamples"))


def _interval(score: Any, weights: Iterator[np.ndarray], confidence: float) -> Interval:
    tail = (1 - check_number(confidence, "confidence", 0, 1)) / 2
    estimate, *resampled = map(score, weights)
    low, high = np.quantile(resampled, [tail, 1 - tail], axis=0)
    return Interval(estimate, _like(estimate, low), _like(estimate, high))


def _like(template: Any, values: np.ndarray) -> Any:
    return template._make(values.tolist()) if hasattr(template, "_make") else values.tolist()
