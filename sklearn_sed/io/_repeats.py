"""Recognizing one call in two events, such as a mark by hand and an accepted detection."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from .._core import Event, Label
from .._utils import TOLERANCE

_ONSET = attrgetter("onset")


class KnownCalls:
    """One recording's events, indexed to find the one that another event repeats."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events: dict[Label, list[Event]] = defaultdict(list)
        self._longest: dict[Label, float] = defaultdict(float)
        for event in sorted(events, key=_ONSET):
            self.add(event)

    def add(self, event: Event) -> None:
        insort(self._events[event.label], event, key=_ONSET)
        self._longest[event.label] = max(self._longest[event.label], event.duration)

    def find(self, event: Event) -> Event | None:
        """Return a known event that is the same call."""
        events = self._events[event.label]
        earliest = event.onset - self._longest[event.label] - TOLERANCE
        first = bisect_left(events, earliest, key=_ONSET)
        last = bisect_right(events, event.offset, key=_ONSET)
        return next((other for other in events[first:last] if _is_same_call(event, other)), None)


def _is_same_call(a: Event, b: Event) -> bool:
    """Whether at least half of the shorter event lies in the other, and their bands overlap."""
    shared = min(a.offset, b.offset) - max(a.onset, b.onset)
    lows = [event.low_frequency for event in (a, b) if event.low_frequency is not None]
    highs = [event.high_frequency for event in (a, b) if event.high_frequency is not None]
    shares_band = not highs or max(lows, default=0) <= min(highs)
    return shared >= min(a.duration, b.duration) / 2 - TOLERANCE and shares_band
