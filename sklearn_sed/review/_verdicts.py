"""What a person says about a detection, and what that teaches."""

from __future__ import annotations

import math
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._core import Event, Events, Label, to_events
from ..exceptions import InputError

KINDS = ("accepted", "adjusted", "relabelled", "rejected", "skipped", "added")


class Detection(NamedTuple):
    """One item of a queue: a recording's name, and an :class:`~sklearn_sed.Event` found in it."""

    filename: str
    event: Event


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
    def accept(cls, detection: Detection, **changes: Any) -> Verdict:
        """Confirm a detection, with any other `label`, `onset`, `offset` or frequency bounds."""
        filename, found = detection
        # Only what the page shows is confirmed: no direction, and no score.
        band: Any = {name: getattr(found, name) for name in ("low_frequency", "high_frequency")}
        event = Event(found.onset, found.offset, found.label, **band)
        return cls(filename, found, replace(event, **changes))

    @classmethod
    def reject(cls, detection: Detection) -> Verdict:
        """Say that the class is absent for the length of the detection."""
        return cls(*detection, None)

    @classmethod
    def skip(cls, detection: Detection) -> Verdict:
        """Set a detection aside. This teaches nothing."""
        return cls(*detection, None, is_skip=True)

    @classmethod
    def missed(cls, filename: str, event: Any) -> Verdict:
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
    def reviewed(self) -> tuple[float, float, Label] | None:
        """The span in which the detected class is absent, but for the listed events."""
        if self.detected is None or self.kind in ("accepted", "skipped"):
            return None
        return self.detected.onset, self.detected.offset, self.detected.label


def verdicts_to_events(
    verdicts: Iterable[Verdict], known: Mapping[str, Any] | None = None
) -> dict[str, Events]:
    """Return what verdicts teach, as ``train`` would read it from their file.

    Parameters
    ----------
    verdicts : iterable of Verdict, such as a VerdictFile
    known : dict of Events or None by file name, optional
        Earlier labels, to which the verdicts are added.

    Returns
    -------
    dict of Events
        By file name: those of `known` in their order, then the others. Outside the verdicts and
        the earlier labels, nothing is known.
    """
    by_name = defaultdict(list)
    for verdict in verdicts:
        by_name[verdict.filename].append(verdict)
    table = {name: to_events(events, name) for name, events in (known or {}).items()}
    for name, own in by_name.items():
        earlier = table.get(name, Events(reviewed=[]))
        events = dict.fromkeys(v.event for v in own if v.event and v.event not in earlier)
        spans = [verdict.reviewed for verdict in own if verdict.reviewed]
        reviewed = _joined(earlier, spans, [*earlier, *events])
        table[name] = Events([*earlier, *events], reviewed=reviewed, tags=earlier.tags)
    return table


def _joined(earlier: Events, spans: list[Any], events: list[Event]) -> list[Any] | None:
    """Return the reviewed spans of both."""
    if not earlier.untimed:
        return None if earlier.reviewed is None else [*earlier.reviewed, *spans]
    before = [(0.0, math.inf)] if earlier.reviewed is None else list(earlier.reviewed)
    if {event.label for event in events}.isdisjoint(earlier.untimed):
        return [*before, *spans]
    # One timed call of a tagged class must not pass for all of them.
    return [*(span for span in before if len(span) == 3), *spans]
