"""Finding the examples in the labels: marked sounds, and detections that were rejected."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._core import Event, Label, name_of
from ..._corpus import Corpus, FrameReader
from ...exceptions import InputError


class Example(NamedTuple):
    """A span of one recording, and the index of its class."""

    reader: FrameReader
    name: str
    event: Event
    column: int

    @property
    def frames(self) -> np.ndarray:
        """The frames centred in the span, or else the nearest one."""
        rate, last = self.reader.layout.frame_rate, self.reader.length - 1
        start, stop = np.ceil(rate * np.array([self.event.onset, self.event.offset]) - 1e-6)
        if start >= stop:
            start = round(rate * (self.event.onset + self.event.offset) / 2)
        return np.arange(min(start, last), min(max(start, stop - 1), last) + 1, dtype=np.int64)

    def silence_error(self) -> InputError:
        return InputError(
            f"The example of {self.event.label!r} from {self.event.onset:g} to "
            f"{self.event.offset:g} s in {self.name} is silent, so nothing can resemble it. "
            "Check its times and its channel."
        )


def find_examples(corpus: Corpus) -> tuple[list[Example], list[Example]]:
    """Return the examples, and the spans that were reviewed for one class and don't hold it.

    A tagged recording is an example as a whole, unless its class has timed ones. Audio that merely
    has no label is never held against a class: whoever marks one call leaves the others unmarked.
    """
    columns = {label: column for column, label in enumerate(corpus.classes)}
    timed = {event.label for events in corpus.targets for event in events}
    examples, rejected = [], []
    for index, (reader, events) in enumerate(zip(corpus.readers, corpus.targets, strict=True)):
        name, duration = name_of(reader.streams, index), reader.streams[0].duration
        marked = [*events, *(Event(0, duration, c) for c in events.untimed if c not in timed)]
        examples += [Example(reader, name, event, columns[event.label]) for event in marked]
        spans: list[tuple[float, float, Label]] = [
            span for span in events.reviewed or () if len(span) == 3 and span[2] in columns
        ]
        for start, stop, label in spans:
            overlaps = (e.label == label and e.onset < stop and start < e.offset for e in marked)
            if start < min(stop, duration) and not any(overlaps):
                span = Event(start, min(stop, duration), label)
                rejected.append(Example(reader, name, span, columns[label]))
    return examples, rejected


def at_most(examples: list[Example], count: int) -> list[Example]:
    """Keep up to `count` of each class, evenly spread over the recordings."""
    by_class: dict[int, list[Example]] = {}
    for example in examples:
        by_class.setdefault(example.column, []).append(example)
    return [
        group[index]
        for group in by_class.values()
        for index in np.linspace(0, len(group) - 1, min(count, len(group))).astype(int)
    ]
