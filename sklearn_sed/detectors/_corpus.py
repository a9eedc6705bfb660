"""The checked training data."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .._core import (
    Events,
    Label,
    Spans,
    Streams,
    check_streams,
    check_targets,
    n_frames,
    name_of,
    sorted_labels,
    to_spans,
)
from ..exceptions import InputError
from ._layout import Layout, measure_layout


@dataclass(frozen=True)
class Timing:
    """How one class's events are spread in time, in seconds."""

    count: int
    typical: float
    short: float
    short_gap: float


@dataclass(frozen=True, eq=False)
class Corpus:
    rows: list[Streams]
    targets: list[Events]
    classes: list[Label]
    layout: Layout
    spans: list[Spans]
    lengths: np.ndarray

    @cached_property
    def timings(self) -> list[Timing]:
        """One for each class."""
        durations = defaultdict(list)
        gaps: dict[Label, list[float]] = defaultdict(list)
        for events in self.targets:
            by_label = defaultdict(list)
            for event in sorted(events, key=lambda event: event.onset):
                by_label[event.label].append(event)
                durations[event.label].append(event.duration)
            for label, same in by_label.items():
                gaps[label] += [b.onset - a.offset for a, b in pairwise(same) if b.onset > a.offset]
        return [
            Timing(
                len(durations[label]),
                float(np.median(durations[label])),
                float(np.quantile(durations[label], 0.1)),
                float(np.quantile(gaps[label], 0.1)) if gaps[label] else np.inf,
            )
            for label in self.classes
        ]

    @cached_property
    def active_frames(self) -> np.ndarray:
        """Frames of each class, counted once for every event that covers them."""
        size = len(self.classes)
        return np.sum([np.bincount(s.column, s.stop - s.start, size) for s in self.spans], axis=0)

    def require_directions(self, detector: str) -> None:
        for index, (streams, events) in enumerate(zip(self.rows, self.targets, strict=True)):
            for event in events:
                if event.azimuth is None:
                    raise InputError(
                        f"{name_of(streams, index)}: the {event.label!r} event at "
                        f"{event.onset:g} s has no direction. {detector} needs azimuth and "
                        "elevation on every event; for detection alone use CRNNDetector."
                    )


def build_corpus(X: Any, y: Any) -> Corpus:
    rows = check_streams(X)
    targets = check_targets(y, rows)
    classes = sorted_labels(event.label for events in targets for event in events)
    if not classes:
        raise InputError("None of the training recordings has an event; there is nothing to learn.")
    layout = measure_layout(rows)
    lengths = [n_frames(streams) for streams in rows]
    spans = [
        to_spans(events, classes, layout.frame_rate, length)
        for events, length in zip(targets, lengths, strict=True)
    ]
    return Corpus(rows, targets, classes, layout, spans, np.array(lengths))


def fingerprint(streams: Streams) -> str:
    return streams[0].fingerprint or streams[0].digest()[:24]
