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
    supervise,
)
from ..runtime import BANDWIDTH_SLACK, runs
from ._bands import ClassBands, class_bands
from ._layout import FrameReader, Layout, blocks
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
        rate = self.layout.frame_rate
        return class_timings(self.targets, self.classes, rate, self.lengths.sum() / rate)

    @cached_property
    def bands(self) -> list[ClassBands]:
        """One for each class, if some stream has band levels."""
        columns = range(len(self.classes)) if self.layout.level_stream is not None else ()
        return [class_bands(self, column) for column in columns]

    @property
    def needed_bandwidth(self) -> float:
        """The Hz up to which audio must reach to hold every class, and half of the bands.

        A labelled recording with a lower sample rate shows that less will do.
        """
        edges = self.layout.band_edges
        # Audio that falls short by the slack is accepted too, and must still hold the classes.
        highest = max(bands.needed for bands in self.bands) / BANDWIDTH_SLACK
        needed = float(np.clip(highest, edges[len(edges) // 2], edges[-1]))
        pairs = zip(self.rows, self.targets, strict=True)
        rates = [row[0].source_rate or np.inf for row, events in pairs if events.labels]
        return float(min(needed, min(rates) / 2))

    @cached_property
    def silences(self) -> list[np.ndarray]:
        """For each recording, the (start, stop) of digital silence and the frames that touch it."""
        found = []
        for reader in self.readers:
            is_silent = ~np.concatenate([reader.is_audible(b) for b in blocks(reader.length)])
            spans = np.reshape(runs(is_silent), (-1, 2)) + np.array([-2, 2])
            found.append(merge_spans(spans.clip(0, reader.length)).astype(np.int64))
        return found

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
        return _as_ranges(rows)

    @cached_property
    def unknown_ranges(self) -> np.ndarray:
        """Rows of (recording, start, stop) for all the other frames."""
        labelled, rows = self.labelled_ranges, []
        parts = np.split(
            labelled[:, 1:], np.searchsorted(labelled[:, 0], range(1, len(self.lengths)))
        )
        for index, (part, length) in enumerate(zip(parts, self.lengths, strict=True)):
            rows += [(index, start, stop) for start, stop in gaps_between(part, length)]
        return _as_ranges(rows)

    def split_background(self, margin: int) -> tuple[np.ndarray, np.ndarray]:
        """Split `labelled_ranges` into those near events or tags, and those of background alone.

        Background is a whole recording without either, or a long stretch `margin` frames from any.
        """
        near, background = [], []
        for index, start, stop in self.labelled_ranges.tolist():
            labels, length = self.supervision[index], stop - start
            events = np.column_stack([labels.events.start - margin, labels.events.stop + margin])
            gaps = gaps_between(merge_spans((events - start).clip(0, length)), length)
            is_whole = gaps[:, 1] - gaps[:, 0] == self.lengths[index]
            gaps = gaps[(is_whole | (gaps[:, 1] - gaps[:, 0] > 2 * margin)) & ~labels.tags.any()]
            background += [(index, start + a, start + b) for a, b in gaps]
            near += [(index, start + a, start + b) for a, b in gaps_between(gaps, length)]
        return _as_ranges(near), _as_ranges(background)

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
        if len(columns) == len(self.layout.streams):
            return self
        layout = self.layout.of_streams(columns)
        readers = [reader.of_streams(columns, layout) for reader in self.readers]
        return replace(self, readers=readers, layout=layout)

    def like(self, X: FeaturesLike, y: TargetsLike) -> Corpus:
        """Return other recordings with this layout and these classes."""
        rows = check_streams(X)
        for index, row in enumerate(rows):
            self.layout.with_bandwidth(0).check(row, index)
        readers = [self.layout.open(row) for row in rows]
        return replace(self, readers=readers, targets=checked_targets(y, rows))


def _as_ranges(rows: Sequence[tuple[int, int, int]]) -> np.ndarray:
    return np.array(rows, np.int64).reshape(-1, 3)


def gaps_between(ranges: np.ndarray, length: int) -> np.ndarray:
    """Return the (start, stop) rows of `length` frames that ordered, disjoint ranges leave out."""
    gaps = np.r_[0, ranges.ravel(), length].reshape(-1, 2)
    return gaps[gaps[:, 0] < gaps[:, 1]]


def checked_targets(y: TargetsLike, rows: list[Streams]) -> list[Events]:
    names = [name_of(row, index) for index, row in enumerate(rows)]
    return check_targets(y, [row[0].duration for row in rows], names)
