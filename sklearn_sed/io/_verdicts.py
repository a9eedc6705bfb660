"""Verdicts: what a person says about a detection, and the labels that follow from it."""

from __future__ import annotations

import uuid
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypedDict, Unpack

from .._core import Event, EventLike, Events, Label, Span
from .._utils import TIME_ROUNDING
from ..exceptions import InputError
from ._repeats import KnownCalls
from ._spelling import name_key

KINDS = ("accepted", "adjusted", "relabelled", "rejected", "skipped", "added")


class Detection(NamedTuple):
    """One item of a queue: a recording's name, and an :class:`~sklearn_sed.Event` found in it."""

    filename: str
    event: Event


class Changes(TypedDict, total=False):
    """What a reviewer may correct in a detection."""

    label: Label
    onset: float
    offset: float
    low_frequency: float | None
    high_frequency: float | None


def new_id() -> str:
    return "v" + uuid.uuid4().hex[:12]  # the letter keeps a spreadsheet from reading a number


@dataclass(frozen=True)
class Verdict:
    """One answer. Make it with :meth:`accept`, :meth:`reject`, :meth:`skip` or :meth:`missed`.

    Attributes
    ----------
    filename : str
    detected : Event or None
        What the detector said; None for a missed call.
    event : Event or None
        What is really there; None for a rejection or a skip.
    is_skip : bool
    id : str
    """

    filename: str
    detected: Event | None
    event: Event | None
    is_skip: bool = False
    id: str = field(default_factory=new_id, compare=False)

    @classmethod
    def accept(cls, detection: Detection, **changes: Unpack[Changes]) -> Self:
        """Confirm a detection, with any other `label`, `onset`, `offset` or frequency bounds."""
        filename, found = detection
        # Only what the page shows is confirmed: no direction, and no score.
        low, high = found.low_frequency, found.high_frequency
        event = Event(
            found.onset, found.offset, found.label, low_frequency=low, high_frequency=high
        )
        return cls(filename, found, replace(event, **changes))

    @classmethod
    def reject(cls, detection: Detection) -> Self:
        """Say that the class is absent for the length of the detection."""
        return cls(*detection, None)

    @classmethod
    def skip(cls, detection: Detection) -> Self:
        """Set a detection aside. This teaches nothing."""
        return cls(*detection, None, is_skip=True)

    @classmethod
    def missed(cls, filename: str, event: EventLike) -> Self:
        """Add a call that the detector missed: an Event, or ``(onset, offset, label)``."""
        return cls(filename, None, Events([event])[0])

    def __post_init__(self) -> None:
        if self.detected is None and self.event is None:
            raise InputError("a verdict needs a detection, an event or both.")

    @property
    def kind(self) -> str:
        """One of accepted, adjusted, relabelled, rejected, skipped and added."""
        found, event = self.detected, self.event
        if event is None:
            return "skipped" if self.is_skip else "rejected"
        if found is None:
            return "added"
        if str(event.label) != str(found.label):
            return "relabelled"
        edges = ("onset", "offset", "low_frequency", "high_frequency")
        is_same = all(getattr(event, edge) == getattr(found, edge) for edge in edges)
        return "accepted" if is_same else "adjusted"

    @property
    def subject(self) -> Hashable:
        """What the verdict is about. A later one with the same subject takes its place."""
        if (found := self.detected) is None:
            return self.id
        return self.filename, found.onset, found.offset, str(found.label)

    @property
    def reviewed(self) -> tuple[float, float, Label] | None:
        """The span in which the detected class is absent, except for the listed events."""
        if self.detected is None or self.kind in ("accepted", "skipped"):
            return None
        return self.detected.onset, self.detected.offset, self.detected.label

    @property
    def is_correction(self) -> bool:
        """Whether it rejects or changes a label, which unlike a detection has no score."""
        return bool(self.reviewed and self.detected and self.detected.score is None)

    def corrects(self, label: Event) -> bool:
        """Whether it rejects or changes this label."""
        if (judged := self.detected) is None:
            return False
        gap = max(abs(judged.onset - label.onset), abs(judged.offset - label.offset))
        is_same_span = gap <= min(TIME_ROUNDING, judged.duration / 10 + 1e-6)
        return (
            is_same_span and self.is_correction and name_key(judged.label) == name_key(label.label)
        )


def to_labels(verdicts: Sequence[Verdict]) -> list[tuple[Event | None, tuple[Span, ...]]]:
    """Return the event and the reviewed spans that each of one recording's verdicts adds.

    A call that was accepted again, as another model's detection, is one event. Edges that were
    drawn by hand are preferred, and then those of the higher score. A call that became a label,
    and was corrected in a later round, is left out.
    """
    corrections = [verdict for verdict in verdicts if verdict.is_correction]
    events = [
        None
        if v.event and any(c is not v and c.corrects(v.event) for c in corrections)
        else v.event
        for v in verdicts
    ]
    standing = list(zip(verdicts, events, strict=True))
    labels: list[tuple[Event | None, tuple[Span, ...]]] = [
        (event, (v.reviewed,) if v.reviewed else ()) for v, event in standing
    ]
    drawn = [event for v, event in standing if event and v.kind in ("added", "adjusted")]
    calls = KnownCalls(drawn)
    confirmed = [
        (-(v.detected.score or 0), event.onset, event.offset, index, event)
        for index, (v, event) in enumerate(standing)
        if event and v.detected and v.kind != "adjusted"
    ]
    for *_, index, event in sorted(confirmed):
        if (same := calls.find(event)) is None:
            calls.add(event)
        else:  # the shared time stays reviewed, so that the detection still counts as judged
            shared = max(event.onset, same.onset), min(event.offset, same.offset), event.label
            labels[index] = None, (*labels[index][1], shared)
    return labels
