"""The checked training data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core import (
    Events,
    Label,
    Streams,
    Supervision,
    check_streams,
    check_targets,
    merge_spans,
    name_of,
    sorted_labels,
    supervise,
)
from ..exceptions import InputError
from ._layout import FrameReader, Layout
from ._measure import measure_layout
from ._timing import Timing, class_timings

# Rejected detections are brief and all resemble the class, so they aren't a sample of background.
_LONGEST_VERDICT = 5.0
_ENOUGH_BACKGROUND = 30.0  # seconds, or a tenth of the audio if that is less
_CONTRAST_FRAMES = 8  # for each frame of an example


@dataclass(frozen=True, eq=False)
class Corpus:
    readings: list[FrameReader]
    targets: list[Events]
    classes: list[Label]
    layout: Layout

    @property
    def rows(self) -> list[Streams]:
        return [reading.streams for reading in self.readings]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([reading.length for reading in self.readings])

    @cached_property
    def supervision(self) -> list[Supervision]:
        pairs = zip(self.targets, self.lengths, strict=True)
        return [supervise(events, self.classes, self.layout.frame_rate, n) for events, n in pairs]

    @cached_property
    def timings(self) -> list[Timing]:
        """One for each class."""
        return class_timings(self.targets, self.classes, self.layout.frame_rate)

    @cached_property
    def active_frames(self) -> np.ndarray:
        """Frames of each class, counted once for every event that covers them."""
        spans, size = [known.events for known in self.supervision], len(self.classes)
        return np.sum([np.bincount(s.column, s.stop - s.start, size) for s in spans], axis=0)

    @property
    def is_complete(self) -> bool:
        """Whether every class is known in every frame."""
        return all(known.reviewed is None for known in self.supervision)

    @cached_property
    def tagged(self) -> np.ndarray:
        """Whether each class is, in some recording, only a tag."""
        return np.any([known.tags for known in self.supervision], axis=0)

    @cached_property
    def lacks_background(self) -> np.ndarray:
        """Whether each class has too little audio known to be without it, yet unknown audio.

        Such a class can only be learned by contrast with the unknown audio.
        """
        rate, total = self.layout.frame_rate, self.lengths.sum()
        sampled, reviewed = np.zeros((2, len(self.classes)))
        for known, events, length in zip(self.supervision, self.targets, self.lengths, strict=True):
            if (spans := known.reviewed) is None:
                sampled, reviewed = sampled + length, reviewed + length
                continue
            sizes = spans.stop - spans.start
            is_sample = (sizes > _LONGEST_VERDICT * rate) | (sizes >= length - 1)
            is_sample |= any(len(span) == 2 for span in events.reviewed or ())
            sampled += np.bincount(spans.column, sizes * is_sample, len(sampled))
            reviewed += np.bincount(spans.column, sizes, len(sampled))
        return (sampled < min(_ENOUGH_BACKGROUND * rate, total / 10)) & (reviewed < total)

    @cached_property
    def useful_ranges(self) -> np.ndarray:
        """Rows of (recording, start, stop) that hold all the frames that teach something."""
        rows, needs_all = [], self.lacks_background.any()
        for index, (known, length) in enumerate(zip(self.supervision, self.lengths, strict=True)):
            if needs_all or known.reviewed is None or known.tags.any():
                rows.append((index, 0, length))
            else:
                spans = [np.column_stack([s.start, s.stop]) for s in (known.events, known.reviewed)]
                rows += [(index, start, stop) for start, stop in merge_spans(np.vstack(spans))]
        return np.array(rows, np.int64).reshape(-1, 3)

    @property
    def labelled_frames(self) -> int:
        """How many frames there are to learn from. Audio that only gives contrast counts little."""
        frames = int((self.useful_ranges[:, 2] - self.useful_ranges[:, 1]).sum())
        if self.lacks_background.all() and not self.tagged.any():
            return min(frames, int(_CONTRAST_FRAMES * self.active_frames.sum()))
        return frames

    def split(self, chosen: np.ndarray) -> tuple[Corpus, Corpus]:
        """Return the recordings that a mask leaves out, and those that it has."""

        def part(indices: np.ndarray) -> Corpus:
            readings = [self.readings[index] for index in indices]
            return replace(
                self, readings=readings, targets=[self.targets[index] for index in indices]
            )

        return part(np.flatnonzero(~chosen)), part(np.flatnonzero(chosen))

    def of_streams(self, columns: Sequence[int]) -> Corpus:
        """Return some of the streams, on the same clock."""
        layout = self.layout.of_streams(columns)
        readings = [reading.of_streams(columns, layout) for reading in self.readings]
        return replace(self, readings=readings, layout=layout)

    def like(self, X: Any, y: Any) -> Corpus:
        """Return other recordings with this layout and these classes."""
        rows = check_streams(X)
        for index, row in enumerate(rows):
            self.layout.check(row, index)
        readings = [self.layout.open(row) for row in rows]
        return replace(self, readings=readings, targets=_targets(y, rows))


def build_corpus(X: Any, y: Any, *, absolute_levels: bool = False, causal: bool = False) -> Corpus:
    rows = check_streams(X)
    targets = _targets(y, rows)
    classes = sorted_labels(label for events in targets for label in events.labels)
    if not classes:
        raise InputError(
            "None of the training recordings has an event or a tag; there is nothing to learn."
        )
    layout, readings = measure_layout(rows, absolute_levels=absolute_levels, causal=causal)
    return Corpus(readings, targets, classes, layout)


def _targets(y: Any, rows: list[Streams]) -> list[Events]:
    names = [name_of(row, index) for index, row in enumerate(rows)]
    return check_targets(y, [row[0].duration for row in rows], names)
