"""Combining a recording's rows, and several sources of labels, into one Events."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from .._core import Event, Events, Label, Span, merge_spans, sorted_labels
from ._corrections import corrected
from ._repeats import KnownCalls
from ._table import TableEntry
from ._verdicts import Verdict


def gather(entries: Sequence[TableEntry], only_marked: bool = False) -> Events:
    """Return the events, tags and reviewed spans in one recording's rows."""
    events = [entry.event for entry in entries if entry.event]
    stated = [entry.reviewed for entry in entries if entry.reviewed is not None]
    absent = [entry.absent for entry in entries if entry.absent]
    unsure = [entry.unsure for entry in entries if entry.unsure]
    reviewed = None
    if stated or only_marked:
        reviewed = [*(span for spans in stated for span in spans), *absent]
    elif unsure:
        labels = [
            *(event.label for event in events),
            *(n for span in absent + unsure for n in span[2:]),
        ]
        reviewed = _reviewed_outside(unsure, sorted_labels(labels))
    return Events(events, reviewed=reviewed, tags=[tag for entry in entries for tag in entry.tags])


def merge_sources(
    sources: Sequence[Events],
    classes: Sequence[Label],
    reviews: Sequence[tuple[Events, Sequence[Verdict]]] = (),
) -> Events:
    """Merge one recording's labels from several sources. Repeated events count once.

    Each of `reviews` has its labels, which may repeat others with different edges, and its
    verdicts, which may correct the sources and the earlier reviews.
    """
    for judged, verdicts in reviews:
        sources = [corrected(source, verdicts, classes) for source in sources]
        calls = KnownCalls(event for source in sources for event in source)
        sources = [*sources, judged.with_events(e for e in judged if calls.find(e) is None)]
    if len(sources) == 1 and (0, math.inf) not in (sources[0].reviewed or ()):
        return sources[0]
    events: list[Event] = []
    listed: Counter[tuple[float, float, Label]] = Counter()
    for source in sources:
        counts: Counter[tuple[float, float, Label]] = Counter()
        for event in source:
            same = (round(event.onset, 3), round(event.offset, 3), event.label)
            counts[same] += 1
            if counts[same] > listed[same]:
                events.append(event)
        listed |= counts
    timed = {event.label for event in events}
    spans = list(dict.fromkeys(s for source in sources for s in _spans(source, timed, classes)))
    merged = Events(events, reviewed=spans, tags=[tag for source in sources for tag in source.tags])
    if (0, math.inf) in spans and not any(n in merged.untimed for s in spans for n in s[2:]):
        return Events(events, tags=merged.tags)
    return merged


def _spans(source: Events, timed: set[Label], classes: Sequence[Label]) -> list[Span]:
    spans: list[Span] = [(0.0, math.inf)] if source.reviewed is None else list(source.reviewed)
    if not timed.intersection(source.untimed):
        return spans
    # One call from another source must not make the rest of a tagged class's calls background.
    others = [(label,) for label in classes if label not in source.untimed]
    return [(*span[:2], *label) for span in spans for label in ([span[2:]] if span[2:] else others)]


def _reviewed_outside(unsure: list[Span], labels: list[Label]) -> list[Span]:
    """Return the spans outside `unsure`: for all classes, then for each class that has more."""
    common = _gaps(unsure)
    by_label = {label: _gaps([span for span in unsure if span[2:] == (label,)]) for label in labels}
    return [
        *common,
        *((*s, label) for label in labels if by_label[label] != common for s in by_label[label]),
    ]


def _gaps(spans: list[Span]) -> list[Span]:
    edges = [0.0, *merge_spans([span[:2] for span in spans]).ravel().tolist(), math.inf]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
