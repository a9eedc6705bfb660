"""How each class's events are spread in time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._core import Events, Label
from ..runtime import BOUT_SECONDS


@dataclass(frozen=True)
class Timing:
    """Seconds: the 50th, 10th and 95th percentile of the events' lengths, and the 10th of gaps.

    `in_bouts` says how much more often than by chance an event soon follows another, from 0 to 1.
    """

    typical: float
    short: float
    long: float
    short_gap: float
    in_bouts: float


def class_timings(
    targets: Iterable[Events], classes: Sequence[Label], frame_rate: float, seconds: float
) -> list[Timing]:
    """Return one for each class. The recordings last so many `seconds` in all."""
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
            _bout_share(durations[label], gaps[label], seconds),
        )
        if durations[label]
        # Tags tell no timing. The events are taken as brief, so as not to blur them, and repeated.
        else Timing(5 / frame_rate, 2.5 / frame_rate, np.inf, np.inf, 1.0)
        for label in classes
    ]


def _bout_share(durations: list[float], gaps: list[float], seconds: float) -> float:
    """Compare the short gaps with those of as many events placed at random."""
    count = len(durations)
    chance = -np.expm1(-BOUT_SECONDS * count / max(seconds - sum(durations), BOUT_SECONDS))
    excess = sum(gap < BOUT_SECONDS for gap in gaps) / count - chance
    # The last event of a bout has no other after it, so bouts of three count in full.
    return float(np.interp(excess / max(1 - chance, 0.1), [0.15, 0.65], [0, 1]))
