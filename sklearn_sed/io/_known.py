"""Putting together what rows and files say about one recording."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._core import Event, Events, Label, merge_spans, sorted_labels
from ._table import Entry, Span


def gather(entries: Sequence[Entry], only_marked: bool = False) -> Events:
    """Return all that the rows of one file say."""
    events = [entry.event for entry in entries if entry.event]
    stated = [entry.reviewed for entry in entries if entry.reviewed is not None]
    absent = [entry.absent for entry in entries if entry.absent]
    unsure = [entry.unsure for entry in entries if entry.unsure]
    reviewed = None
    if stated or only_marked:
        reviewed = [*(span for spans in stated for span in spans), *absent]
    elif unsure:
        labels = [*(event.label for event in events), *(span[2] for span in absent + unsure)]
        reviewed = _all_but(unsure, sorted_labels(labels))
    return Events(events, reviewed=reviewed, tags=[tag for entry in entries for tag in entry.tags])


def merge_sources(sources: Sequence[Events], classes: Sequence[Label]) -> Events:
    """Return what several sources know together. An event that two of them list counts once."""
    if len(sources) == 1:
        return sources[0]
    events: list[Event] = []
    listed: Counter[Any] = Counter()
    for source in sources:
        own: Counter[Any] = Counter()
        for event in source:
            same = (round(event.onset, 3), round(event.offset, 3), event.label)
            own[same] += 1
            if own[same] > listed[same]:
                events.append(event)
        listed |= own
    timed = {event.label for event in events}
    spans = list(dict.fromkeys(s for source in sources for s in _spans(source, timed, classes)))
    merged = Events(events, reviewed=spans, tags=[tag for source in sources for tag in source.tags])
    if (0, math.inf) in spans and not any(s[2] in merged.untimed for s in spans if s[2:]):
        return Events(events, tags=merged.tags)
    return merged


def _spans(source: Events, timed: set[Label], classes: Sequence[Label]) -> list[Span]:
    spans = [(0.0, math.inf)] if source.reviewed is None else list(source.reviewed)
    if not timed.intersection(source.untimed):
        return spans
    # One call from another source must not make the rest of a tagged class's calls background.
    others = [(label,) for label in classes if label not in source.untimed]
    return [(*span[:2], *label) for span in spans for label in ([span[2:]] if span[2:] else others)]


def _all_but(unsure: list[Span], labels: list[Label]) -> list[Span]:
    """Return the spans in which every class is known, then those of the better known classes."""
    common = _gaps(unsure)
    own = {label: _gaps([span for span in unsure if span[2] == label]) for label in labels}
    return [*common, *((*s, label) for label in labels if own[label] != common for s in own[label])]


def _gaps(spans: list[Span]) -> list[Span]:
    edges = [0.0, *merge_spans([span[:2] for span in spans]).ravel().tolist(), math.inf]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
