"""Surveyed time: the reviewed audio that is a fair sample of the recordings.

A rejected detection is also a reviewed span, but it was listened to because the detector fired.
Counted as a sample of time, one rejection of 0.1 s would make 36,000 false alarms an hour.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from .._core import Events, Label, as_list, merge_spans
from .._utils import TIME_ROUNDING, check_number
from ..exceptions import InputError
from ._pairs import Pairs
from ._types import Durations

MIN_SURVEYED = 10.0  # seconds; a shorter span for one class is taken to be a verdict


def to_seconds(durations: Durations, names: list[str]) -> np.ndarray:
    """Return the length of each recording."""
    if isinstance(durations, Mapping):
        if missing := [name for name in names if name not in durations]:
            raise InputError(f"durations lacks {len(missing)} recording(s), such as {missing[0]}.")
        values = [durations[name] for name in names]
    elif not isinstance(durations, Iterable):
        values = [durations] * len(names)
    elif len(values := as_list(durations, "durations")) != len(names):
        raise InputError(f"durations has {len(values)} entries for {len(names)} recordings.")
    return np.array([check_number(value, "each duration") for value in values])


def without_verdicts(pairs: Pairs, seconds: np.ndarray | None = None) -> Pairs:
    """Return the same pairs, with only the surveyed spans as reviewed."""
    references = list(pairs.reference.items)
    for index, events in enumerate(references):
        if events.reviewed:
            duration = math.inf if seconds is None else seconds[index]
            references[index] = _surveyed(events, pairs.prediction.items[index], duration)
    return replace(pairs, reference=replace(pairs.reference, items=references))


def _surveyed(reference: Events, detections: Events, duration: float) -> Events:
    long_detections = defaultdict(list)
    for event in detections:
        if event.duration >= MIN_SURVEYED - 2 * TIME_ROUNDING:
            long_detections[event.label].append((event.onset, event.offset))

    def is_surveyed(start: float, stop: float, label: Label | None = None) -> bool:
        if label is None or (start == 0 and stop >= duration):
            return True
        return stop - start >= MIN_SURVEYED and not any(
            max(abs(onset - start), abs(offset - stop)) <= TIME_ROUNDING
            for onset, offset in long_detections[label]
        )

    return Events(reference, reviewed=[s for s in reference.reviewed or () if is_surveyed(*s)])


def reviewed_seconds(pairs: Pairs, seconds: np.ndarray) -> np.ndarray:
    """Return how long each ``(recording, class)`` was reviewed."""
    reviewed = np.repeat(seconds[:, None], len(pairs.classes), axis=1)
    for index in np.flatnonzero(pairs.is_partial):
        events = pairs.reference.items[index]
        reviewed[index] = 0
        for column, label in enumerate(pairs.classes if events.reviewed != () else ()):
            reviewed[index, column] = np.diff(
                events.reviewed_for(label).clip(0, seconds[index])
            ).sum()
    return reviewed


def has_background(pairs: Pairs) -> np.ndarray:
    """Return, for each class, whether the reference could show a detection of it to be false."""
    labels: set[Label] = set()
    for events in pairs.reference.items:
        spans = [span for span in events.reviewed or () if span[1] > span[0]]
        if events.reviewed is None or any(len(span) == 2 for span in spans):
            return np.ones(len(pairs.classes), bool)
        for start, stop, *label in spans:
            if labels.isdisjoint(label):
                calls = [(e.onset, e.offset) for e in events if [e.label] == label]
                on_calls = np.diff(merge_spans(calls).clip(start, stop)).sum()
                # The span of an adjusted detection lies mostly on its call.
                is_background = stop - start >= MIN_SURVEYED or on_calls < (stop - start) / 2
                labels.update(label if is_background else ())
    return np.array([label in labels for label in pairs.classes], bool)
