"""The training data: each recording's features and labels, and statistics of the labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core import (
    Events,
    FeaturesLike,
    Label,
    Streams,
    Supervision,
    TargetsLike,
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

# A rejected detection resembles its class, so it is no sample of the background. A span that was
# reviewed for one class counts as such a sample in part, rising to fully between these lengths.
_VERDICT_SECONDS = (2.0, 8.0)
_ENOUGH_BACKGROUND = 30.0  # seconds, or a tenth of the audio if that is less


@dataclass(frozen=True, eq=False)
class Corpus:
    readers: list[FrameReader]
    targets: list[Events]
    classes: list[Label]
    layout: Layout

    @property
    def rows(self) -> list[Streams]:
        return [reader.streams for reader in self.readers]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([reader.length for reader in self.readers])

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
    def background_shortage(self) -> np.ndarray:
        """For each class, from 0 to 1, how far it lacks audio that is known to be without it.

        A class with no such audio can only be learned by taking unknown audio as negatives.
        """
        rate, total = self.layout.frame_rate, self.lengths.sum()
        sampled, reviewed = np.zeros((2, len(self.classes)))
        for labels, events, length in zip(
            self.supervision, self.targets, self.lengths, strict=True
        ):
            if (spans := labels.reviewed) is None:
                sampled, reviewed = sampled + length, reviewed + length
                continue
            sizes = spans.stop - spans.start
            credit = np.interp(sizes / rate, _VERDICT_SECONDS, [0, 1])
            credit = np.maximum(credit, np.interp(sizes / length, [0.5, 0.95], [0, 1]))
            if any(len(span) == 2 for span in events.reviewed or ()):  # reviewed for all classes
                credit[:] = 1
            sampled += np.bincount(spans.column, sizes * credit, len(sampled))
            reviewed += np.bincount(spans.column, sizes, len(sampled))
        enough = min(_ENOUGH_BACKGROUND * rate, total / 10)
        return np.interp(sampled / enough, [0.25, 1.75], [1, 0]) * (reviewed < total)

    @property
    def lacks_background(self) -> np.ndarray:
        """Whether each class has less known background than a sample needs."""
        return self.background_shortage > 0.5

    @cached_property
    def labelled_ranges(self) -> np.ndarray:
        """Rows of (recording, start, stop) in which something is known: events, absence or tags."""
        rows = []
        for index, (labels, length) in enumerate(zip(self.supervision, self.lengths, strict=True)):
            if labels.reviewed is None or labels.tags.any():
                rows.append((index, 0, length))
            else:
                spans = [
                    np.column_stack([s.start, s.stop]) for s in (labels.events, labels.reviewed)
                ]
                rows += [(index, start, stop) for start, stop in merge_spans(np.vstack(spans))]
        return np.array(rows, np.int64).reshape(-1, 3)

    @cached_property
    def unknown_ranges(self) -> np.ndarray:
        """Rows of (recording, start, stop) for all the other frames."""
        labelled, rows = self.labelled_ranges, []
        parts = np.split(
            labelled[:, 1:], np.searchsorted(labelled[:, 0], range(1, len(self.lengths)))
        )
        for index, (part, length) in enumerate(zip(parts, self.lengths, strict=True)):
            rows += [(index, start, stop) for start, stop in gaps_between(part, length)]
        return np.array(rows, np.int64).reshape(-1, 3)

    @property
    def labelled_frames(self) -> int:
        return int((self.labelled_ranges[:, 2] - self.labelled_ranges[:, 1]).sum())

    def split(self, chosen: np.ndarray) -> tuple[Corpus, Corpus]:
        """Return the recordings for which a mask is False, and those for which it is True."""

        def part(indices: np.ndarray) -> Corpus:
            readers = [self.readers[index] for index in indices]
            return replace(
                self, readers=readers, targets=[self.targets[index] for index in indices]
            )

        return part(np.flatnonzero(~chosen)), part(np.flatnonzero(chosen))

    def of_streams(self, columns: Sequence[int]) -> Corpus:
        """Return the corpus with only these feature streams, at the same frame rate."""
        layout = self.layout.of_streams(columns)
        readers = [reader.of_streams(columns, layout) for reader in self.readers]
        return replace(self, readers=readers, layout=layout)

    def like(self, X: FeaturesLike, y: TargetsLike) -> Corpus:
        """Return other recordings with this layout and these classes."""
        rows = check_streams(X)
        for index, row in enumerate(rows):
            self.layout.check(row, index)
        readers = [self.layout.open(row) for row in rows]
        return replace(self, readers=readers, targets=_targets(y, rows))


def gaps_between(ranges: np.ndarray, length: int) -> np.ndarray:
    """Return the (start, stop) rows of `length` frames that ordered, disjoint ranges leave out."""
    gaps = np.r_[0, ranges.ravel(), length].reshape(-1, 2)
    return gaps[gaps[:, 0] < gaps[:, 1]]


def build_corpus(
    X: FeaturesLike, y: TargetsLike, *, absolute_levels: bool = False, causal: bool = False
) -> Corpus:
    rows = check_streams(X)
    targets = _targets(y, rows)
    classes = sorted_labels(label for events in targets for label in events.labels)
    if not classes:
        raise InputError(
            "None of the training recordings has an event or a tag; there is nothing to learn."
        )
    layout, readers = measure_layout(rows, absolute_levels=absolute_levels, causal=causal)
    return Corpus(readers, targets, classes, layout)


def _targets(y: TargetsLike, rows: list[Streams]) -> list[Events]:
    names = [name_of(row, index) for index, row in enumerate(rows)]
    return check_targets(y, [row[0].duration for row in rows], names)
