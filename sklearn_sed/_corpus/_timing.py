"""How each class's events are spread in time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._core import Events, Label


@dataclass(frozen=True)
class Timing:
    """Seconds: the 50th, 10th and 95th percentile of the events' lengths, and the 10th of gaps."""

    typical: float
    short: float
    long: float
    short_gap: float


def class_timings(
    targets: Iterable[Events], classes: Sequence[Label], frame_rate: float
) -> list[Timing]:
    durations = defaultdict(list)
    gaps: dict[Label, list[float]] = defaultdict(list)
    for events in targets:
        by_label = defaultdict(list)
        for event in sorted(events, key=lambda event: event.onset):
            by_label[event.label].append(event)
            durations[event.label].append(event.duration)
        for label, same in by_label.items():
            gaps[label] += [b.onset - a.offset for a, b in pairwise(same) if b.onset > a.offset]
    return [
        Timing(
            float(np.median(durations[label])),
            float(np.quantile(durations[label], 0.1)),
            float(np.quantile(durations[label], 0.95)),
            float(np.quantile(gaps[label], 0.1)) if gaps[label] else np.inf,
        )
        if durations[label]
        else Timing(
            5 / frame_rate, 2.5 / frame_rate, np.inf, np.inf
        )  # tags: brief, so as not to blur
        for label in classes
    ]
