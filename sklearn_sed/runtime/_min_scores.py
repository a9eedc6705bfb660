"""Dropping the events that score below their class's threshold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._core import Event, Events, Label


def is_above(event: Event, min_scores: Mapping[Label, float]) -> bool:
    """Whether an event's score is at least its class's minimum, if there is one."""
    return (event.score or 0.0) >= min_scores.get(event.label, 0.0)


def keep_above(events: Iterable[Event], min_scores: Mapping[Label, float]) -> Events:
    return Events(event for event in events if is_above(event, min_scores))
