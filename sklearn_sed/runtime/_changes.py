"""Following each of a stream's events from its start to its end."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from .._core import Event, Label
from ..geometry import angle_between, to_vector
from ._tracks import GATE

_SAME_ONSET = 0.2  # seconds


class Change(NamedTuple):
    """A step in the life of a stream's event.

    Attributes
    ----------
    state : {"start", "end", "withdrawn"}
        Every start is followed by one of the other two, and every end has had a start.
    id : int
        The same for all changes of one event. It counts from 1.
    event : Event
        At its end, the event that ``predict`` finds. Otherwise, the event as far as it was heard.
    """

    state: Literal["start", "end", "withdrawn"]
    id: int
    event: Event


@dataclass(eq=False)
class Started:
    """An event that has been announced, and has neither ended nor been withdrawn."""

    id: int
    # As announced, since later estimates of these would make it look like a new event.
    onset: float
    track: int | None
    latest: Event
    is_active: bool = True

    def announced(self, event: Event, offset: float) -> Event:
        """Return an estimate of this event with the announced onset and track."""
        return replace(event, onset=self.onset, offset=offset, track=self.track)


class ChangeTracker:
    """Matches each new estimate, and each final event, to the start that was announced for it."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._started: dict[int, Started] = {}

    @property
    def active(self) -> list[Started]:
        return [started for started in self._started.values() if started.is_active]

    def update(
        self, ended: Sequence[Event], ongoing: Sequence[Event], undecided: Mapping[Label, float]
    ) -> list[Change]:
        """Take the new final events, and all that are in progress.

        `undecided` gives the earliest onset that a final event of a class may still have, if
        any can.
        """
        changes: list[Change] = []
        for event, started in self._match(ended, is_final=True):
            if started is None:  # it began and ended between two updates
                started = self._start(event)
                changes.append(Change("start", started.id, event))
            changes.append(Change("end", self._started.pop(started.id).id, event))
        matches = self._match(ongoing, is_final=False)
        for started in self._started.values():
            started.is_active = False
        starts = []
        for event, started in matches:
            if started is None:
                started = self._start(event)
                starts.append(Change("start", started.id, started.announced(event, event.offset)))
            else:
                started.latest, started.is_active = event, True
        for started in list(self._started.values()):
            event = started.latest
            if not started.is_active and event.offset <= undecided.get(event.label, math.inf):
                del self._started[started.id]
                event = started.announced(event, event.offset)
                changes.append(Change("withdrawn", started.id, event))
        return changes + starts

    def _start(self, event: Event) -> Started:
        track = None
        if event.track is not None:
            used = {other.track for other in self._overlapping(event)}
            track = next(number for number in itertools.count() if number not in used)
        started = Started(next(self._ids), event.onset, track, event)
        self._started[started.id] = started
        return started

    def _match(self, events: Sequence[Event], is_final: bool) -> list[tuple[Event, Started | None]]:
        """Pair events with starts one to one, the most alike first."""
        pairs = sorted(
            (cost, index, started.id)
            for index, event in enumerate(events)
            for started, cost in self._candidates(event, is_final)
        )
        matched: dict[int, Started] = {}
        taken = set()
        for _, index, number in pairs:
            if index not in matched and number not in taken:
                matched[index] = self._started[number]
                taken.add(number)
        return [(event, matched.get(index)) for index, event in enumerate(events)]

    def _overlapping(self, event: Event) -> Iterator[Started]:
        for started in self._started.values():
            latest = started.latest
            overlap = min(event.offset, latest.offset) - max(event.onset, started.onset)
            if event.label == latest.label and overlap > 0:
                yield started

    def _candidates(self, event: Event, is_final: bool) -> Iterator[tuple[Started, float]]:
        """Yield the starts that an event may belong to, each with a measure of how it differs."""
        for started in self._overlapping(event):
            later, turn = event.onset - started.onset, _angle(event, started.latest) / GATE
            cost = math.tanh(abs(later)) + turn
            if is_final:
                yield started, cost
            elif turn < 1 or later < _SAME_ONSET:  # otherwise, another source has taken over
                yield started, cost + (0 if started.is_active else 2)


def _angle(a: Event, b: Event) -> float:
    """Return the degrees between two sources, or 0 if their class has only one at a time."""
    if a.track is None or b.track is None:
        return 0.0
    vectors = to_vector([a.azimuth or 0, b.azimuth or 0], [a.elevation or 0, b.elevation or 0])
    return float(angle_between(*vectors))
