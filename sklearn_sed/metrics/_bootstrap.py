"""Confidence intervals from resampling recordings or groups."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import count, islice
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from .._core import Events, as_list, to_events
from .._utils import check_count, check_number, draw_seeds
from ..exceptions import InputError
from . import _counts, _detection, _seld
from ._alarms import alarm_rate, false_alarms_per_hour, rate_counts
from ._pairs import align, pair_up, pool
from ._psds import psds, weighted_psds
from ._ranking import average_precision, weighted_average_precision
from ._seld import SELDScores, distance_error, summarize
from ._seld_counts import distance_counts, seld_counts
from ._types import EventLists, Item, PerRecording, ScoreLists

Score: TypeAlias = float | SELDScores
Metric: TypeAlias = Callable[..., Score]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

# Our metrics are computed from sums of per-recording counts, so a resample needs only a weighted
# sum. Each has its counting function, and a function from the totals and options to the score.
_COUNTED: dict[Metric, tuple[Callable[..., np.ndarray], Callable[..., Score]]] = {
    _detection.segment_error_rate: (_counts.segment_counts, _counts.error_rate),
    _detection.segment_f1_score: (_counts.segment_counts, _counts.f1),
    _detection.segment_recall_score: (_counts.segment_counts, _counts.recall),
    _detection.event_f1_score: (_counts.event_counts, _counts.f1),
    _detection.event_precision_score: (_counts.precision_counts, _counts.precision),
    _detection.event_recall_score: (_counts.event_counts, _counts.recall),
    _detection.tag_f1_score: (_counts.tag_counts, _counts.f1),
    false_alarms_per_hour: (rate_counts, alarm_rate),
    _seld.seld_scores: (seld_counts, summarize),
    _seld.localization_error: (
        seld_counts,
        lambda totals, version, average: summarize(totals, version, average).localization_error,
    ),
    _seld.localization_recall: (
        seld_counts,
        lambda totals, version, average: summarize(totals, version, average).localization_recall,
    ),
    _seld.relative_distance_error: (distance_counts, distance_error),
}
# These rank scores across recordings. Each has a function that takes the same arguments, matches
# once, and returns the score as a function of the recordings' weights.
_RANKED: dict[Metric, Callable[..., Callable[[np.ndarray], Score]]] = {
    psds: weighted_psds,
    average_precision: weighted_average_precision,
}


class Interval(NamedTuple):
    """An estimate and its confidence interval. For :func:`seld_scores`, each is a SELDScores."""

    estimate: Score
    low: Score
    high: Score


def bootstrap_score(
    metric: Metric,
    y_true: EventLists,
    y_pred: EventLists | ScoreLists,
    *,
    groups: PerRecording[Hashable] | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = 0,
    **options: object,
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
    return _interval(score, _weights(metric, y_true, groups, n_resamples, random_state), confidence)


def bootstrap_difference(
    metric: Metric,
    y_true: EventLists,
    y_pred_a: EventLists | ScoreLists,
    y_pred_b: EventLists | ScoreLists,
    *,
    groups: PerRecording[Hashable] | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = 0,
    **options: object,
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

    def difference(weights: np.ndarray) -> Score:
        first = a(weights)
        return _like(first, np.subtract(first, b(weights)))

    return _interval(
        difference, _weights(metric, y_true, groups, n_resamples, random_state), confidence
    )


def _converted(y_true: EventLists) -> dict[str, Events] | list[Events]:
    """Convert the reference to Events once, instead of for each resample."""
    if isinstance(y_true, Mapping):
        return {name: to_events(events, name) for name, events in y_true.items()}
    return [to_events(e, f"recording {i}") for i, e in enumerate(as_list(y_true, "y_true"))]


def _weighted(
    metric: Metric, y_true: EventLists, y_pred: EventLists | ScoreLists, options: dict[str, object]
) -> Callable[[np.ndarray], Score]:
    """Return the score as a function of how often each recording is drawn."""
    if isinstance(metric, partial) and not metric.args:
        options = metric.keywords | options
        metric = metric.func
    if metric not in _COUNTED | _RANKED:
        _, references, predictions = align(y_true, y_pred)

        def rescore(weights: np.ndarray) -> Score:
            drawn = np.repeat(np.arange(len(weights)), weights)
            return metric(
                [references[i] for i in drawn], [predictions[i] for i in drawn], **options
            )

        return rescore

    call = inspect.signature(metric).bind(y_true, y_pred, **options)
    call.apply_defaults()
    if metric in _RANKED:
        return _RANKED[metric](y_true, y_pred, **call.kwargs)
    tally = _with_options(_COUNTED[metric][0], call.kwargs)
    finish = _with_options(_COUNTED[metric][1], call.kwargs)
    labels = call.kwargs["labels"]
    counts = tally(pair_up(y_true, cast(EventLists, y_pred), labels))
    if metric is false_alarms_per_hour:
        return lambda weights: finish(np.tensordot(weights, counts, axes=1))
    return lambda weights: finish(pool(counts, labels, weights))


def _with_options(function: Callable[..., Item], options: Mapping[str, object]) -> partial[Item]:
    """Bind those of the options that a function takes."""
    names = inspect.signature(function).parameters.keys() & options.keys()
    return partial(function, **{name: options[name] for name in names})


def _weights(
    metric: Metric,
    y_true: dict[str, Events] | list[Events],
    groups: PerRecording[Hashable] | None,
    n_resamples: int,
    random_state: Seed,
) -> Iterator[np.ndarray]:
    """Yield how often each recording counts: first once each, then for every resample."""
    if isinstance(groups, Mapping) and isinstance(y_true, Mapping):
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
    references = list(y_true.values() if isinstance(y_true, Mapping) else y_true)
    is_scorable = _scorable(metric, references)
    odds = np.full(len(numbers), 1 / len(numbers))
    draws = (rng.multinomial(len(numbers), odds)[member] for _ in count())
    usable = (draw for draw in draws if draw[is_scorable].any() or not is_scorable.any())
    yield from islice(usable, check_count(n_resamples, "n_resamples"))


def _scorable(metric: Metric, references: list[Events]) -> np.ndarray:
    """Return the recordings of which a resample needs at least one."""
    if getattr(metric, "func", metric) is false_alarms_per_hour:
        return np.array([events.reviewed != () for events in references])
    # Without a reference event, even a perfect system would score 0.
    has_events = np.array([len(events) > 0 for events in references])
    return has_events if has_events.any() else np.array([bool(e.tags) for e in references])


def _interval(
    score: Callable[[np.ndarray], Score], weights: Iterator[np.ndarray], confidence: float
) -> Interval:
    tail = (1 - check_number(confidence, "confidence", 0, 1)) / 2
    estimate, *resampled = map(score, weights)
    low, high = np.quantile(np.array(resampled), [tail, 1 - tail], axis=0)
    return Interval(estimate, _like(estimate, low), _like(estimate, high))


def _like(template: Score, values: np.ndarray) -> Score:
    """Return an array as the kind of score that `template` is: a number or a named tuple."""
    make = getattr(template, "_make", None)
    return make(values.tolist()) if make else values.tolist()
