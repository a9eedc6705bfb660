"""False alarms an hour."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._core import Label
from ..exceptions import InputError
from ._pairs import Pairs, pair_up, ratio
from ._surveyed import reviewed_seconds, to_seconds, without_verdicts
from ._types import Durations, EventLists


def false_alarms_per_hour(
    y_true: EventLists,
    y_pred: EventLists,
    *,
    durations: Durations,
    labels: Iterable[Label] | None = None,
) -> float:
    """Detections an hour that overlap no event of their class, summed over the classes.

    It needs no reference event, so it also scores recordings of pure background. With partial
    labels, each class is counted in the spans that were reviewed for it. Rejected detections are
    not such spans: they say nothing about how often a false alarm comes.

    Parameters
    ----------
    y_true, y_pred : sequences of Events, or dicts of Events by file name
        In dicts, a recording missing from `y_pred` counts as empty.
    durations : sequence or dict of float, or float
        The length of each recording in seconds, such as ``load_folder(...).durations``, or one
        length for all.
    labels : list, optional
        The classes to count; by default those of both sides.

    Returns
    -------
    float
    """
    return alarm_rate(rate_counts(pair_up(y_true, y_pred, labels), durations).sum(axis=0))


def rate_counts(pairs: Pairs, durations: Durations) -> np.ndarray:
    """Return `alarm_counts`, or refuse if there is no time to count in: 0 would look perfect."""
    counts = alarm_counts(pairs, durations)
    if counts.size and not counts[..., 1].any():
        raise InputError(
            "No audio is known to be background, so false alarms can't be counted. Add reviewed "
            "spans, or recordings without any event."
        )
    return counts


def alarm_counts(pairs: Pairs, durations: Durations | None) -> np.ndarray:
    """Return ``(recordings, classes, 2)``: false alarms, and the hours in which they were counted.

    Without `durations`, the hours are 0.
    """
    seconds = None if durations is None else to_seconds(durations, pairs.names)
    pairs = without_verdicts(pairs, seconds)
    alarms = pairs.tally(pairs.cell(pairs.prediction)[pairs.is_reviewed & ~pairs.overlaps_event])
    hours = 0 * alarms if seconds is None else reviewed_seconds(pairs, seconds) / 3600
    return np.stack([alarms, hours], axis=-1)


def alarm_rate(totals: np.ndarray) -> float:
    alarms, hours = totals.T
    return float(ratio(alarms, hours).sum())
