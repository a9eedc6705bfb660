"""Pairing references with predictions, and flattening them into arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._core import Event, Events, Label, as_list, sorted_labels, to_events
from .._utils import MAX_TIME
from ..exceptions import InputError
from ._spans import SpanTable
from ._types import EventLists, Item, PerRecording


@dataclass(frozen=True)
class EventArrays:
    """The reference or predicted events of the scored classes, from all recordings, as arrays.

    `items` has each recording's `Events`. The other fields have one entry for each event, and
    `column` is the index of its class.
    """

    items: list[Events]
    events: list[Event]
    recording: np.ndarray
    column: np.ndarray
    onset: np.ndarray
    offset: np.ndarray

    def take(self, mask: np.ndarray) -> EventArrays:
        """Return some of the events."""
        columns = (self.recording, self.column, self.onset, self.offset)
        events = list(compress(self.events, mask))
        return EventArrays(self.items, events, *(column[mask] for column in columns))


@dataclass(frozen=True)
class Pairs:
    """A reference and a prediction. A *cell* is one (recording, class) pair, as a flat index."""

    reference: EventArrays
    prediction: EventArrays
    classes: list[Label]
    names: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), len(self.classes)

    def cell(self, table: EventArrays) -> np.ndarray:
        """Return each event's cell."""
        return table.recording * len(self.classes) + table.column

    def tally(self, cell: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Count cells, or sum their weights, into a ``(recordings, classes)`` array."""
        size = len(self.names) * len(self.classes)
        return np.bincount(cell, weights, size).reshape(self.shape).astype(float)

    def spans(self, table: EventArrays) -> SpanTable:
        return SpanTable(self.cell(table), table.onset, table.offset).widened()

    def tagged(self, table: EventArrays) -> np.ndarray:
        """Return which ``(recordings, classes)`` have a tag."""
        columns = {label: column for column, label in enumerate(self.classes)}
        tagged = np.zeros(self.shape, bool)
        for row, events in zip(tagged, table.items, strict=True):
            if events.tags:
                row[[columns[label] for label in events.tags if label in columns]] = True
        return tagged

    @cached_property
    def is_partial(self) -> np.ndarray:
        """Which references leave something unknown."""
        return np.array([not events.is_complete for events in self.reference.items], bool)

    @property
    def has_tags_alone(self) -> bool:
        return not self.reference.events and bool(self.tagged(self.reference).any())

    @cached_property
    def reviewed(self) -> SpanTable:
        """The spans in which every event is listed, for the cells that have a prediction."""
        cells = np.unique(self.cell(self.prediction))
        recordings, columns = np.divmod(cells, max(1, len(self.classes)))
        partial = self.is_partial[recordings]
        spans = [
            self.reference.items[recording].reviewed_for(self.classes[column])
            for recording, column in zip(recordings[partial], columns[partial], strict=True)
        ]
        cell = np.r_[cells[~partial], np.repeat(cells[partial], [len(rows) for rows in spans])]
        whole = np.tile([0, np.inf], ((~partial).sum(), 1))
        start, stop = np.vstack([whole, *spans]).clip(0, 2 * MAX_TIME).T
        return SpanTable(cell, start, stop).widened()

    @cached_property
    def is_reviewed(self) -> np.ndarray:
        """Which predictions lie at least half in reviewed time."""
        found = self.spans(self.prediction)
        return found.seconds_in(self.reviewed) >= found.length / 2

    @cached_property
    def overlaps_event(self) -> np.ndarray:
        """Which predictions overlap a reference event of their class."""
        found = self.spans(self.prediction)
        return found.seconds_in(self.spans(self.reference).merged()) > 0

    def known(self, margin: float = 0.0) -> SpanTable:
        """Return the known time: the reviewed spans, and the listed events plus a margin."""
        return self.reviewed.union(self.spans(self.reference).widened(margin))

    def cut_to_known(self, margin: float = 0.0) -> tuple[np.ndarray, SpanTable]:
        """Cut the predictions to the known time. Return the original rows and the pieces."""
        whole = self.spans(self.prediction)
        if not self.is_partial.any():
            return np.arange(len(whole.cell)), whole
        source_row, _, pieces = whole.overlaps(self.known(margin))
        return source_row, pieces


def align(
    y_true: EventLists, y_pred: PerRecording[Item]
) -> tuple[list[str], list[Events], list[Item | Events]]:
    """Return the recordings' names, their references, and the predictions in the same order."""
    if isinstance(y_true, Mapping) != isinstance(y_pred, Mapping):
        raise InputError("Give y_true and y_pred both as {filename: events}, or both as lists.")
    predictions: list[Item | Events]
    if isinstance(y_true, Mapping) and isinstance(y_pred, Mapping):
        unknown = [name for name in y_pred if name not in y_true]
        if unknown:
            raise InputError(
                f"{len(unknown)} predicted recording(s), such as {unknown[0]!r}, are not in the "
                f"reference, whose names look like {next(iter(y_true), None)!r}. Spell the names "
                "alike, and list a recording without events there as empty."
            )
        names, references = list(y_true), list(y_true.values())
        predictions = [y_pred.get(name, Events()) for name in names]
    else:
        references = as_list(y_true, "y_true")
        predictions = list(as_list(cast(Iterable[Item], y_pred), "y_pred"))
        if len(references) != len(predictions):
            raise InputError(
                f"y_true has {len(references)} recordings and y_pred has {len(predictions)}. "
                "Give one list of events for each recording, empty where there are none."
            )
        names = [f"recording {index}" for index in range(len(references))]
    for name, item in zip(names, predictions, strict=True):
        if item is None:
            raise InputError(
                f"The prediction for {name} is None, which means unknown and suits only a "
                "reference. For a recording without detections, give []."
            )
    return names, list(map(to_events, references, names)), predictions


def pair_up(y_true: EventLists, y_pred: EventLists, labels: Iterable[Label] | None) -> Pairs:
    names, references, items = align(y_true, y_pred)
    predictions = list(map(to_events, items, names))
    known, found = (
        {e.label for events in side for e in events}.union(*(events.tags for events in side))
        for side in (references, predictions)
    )
    check_label_types(known, found)
    classes = scored_classes(labels, known | found)
    return Pairs(flatten(references, classes), flatten(predictions, classes), classes, names)


def check_label_types(known: set[Label], found: set[Label]) -> None:
    if confused := {str(c) for c in known - found} & {str(c) for c in found - known}:
        raise InputError(
            f"The label {min(confused)} is a number on one side and text on the other, so it "
            "would never match. Convert one side."
        )


def scored_classes(labels: Iterable[Label] | None, present: set[Label]) -> list[Label]:
    if labels is None:
        return sorted_labels(present)
    if isinstance(labels, str):
        raise InputError(f"labels must be a list, such as [{labels!r}].")
    return list(dict.fromkeys(labels))


def flatten(recordings: list[Events], classes: list[Label]) -> EventArrays:
    columns = {label: column for column, label in enumerate(classes)}
    kept = [[event for event in events if event.label in columns] for events in recordings]
    events = [event for recording in kept for event in recording]
    return EventArrays(
        recordings,
        events,
        np.repeat(np.arange(len(kept)), list(map(len, kept))),
        np.array([columns[event.label] for event in events], np.int64),
        np.array([event.onset for event in events], float),
        np.array([event.offset for event in events], float),
    )


def pool(
    counts: np.ndarray, labels: Iterable[Label] | None, weights: np.ndarray | None = None
) -> np.ndarray:
    """Sum counts over the recordings, each as often as its weight says.

    Without `labels`, classes with no count are dropped, so that they don't lower a macro average.
    """
    totals = counts.sum(axis=0) if weights is None else np.tensordot(weights, counts, axes=1)
    if labels is None and (present := totals[:, :2].any(axis=1)).any():
        errors, totals = totals[:, -1].sum(), totals[present]
        totals[:, -1] = 0
        totals[0, -1] = errors
    return totals


def ratio(numerator: ArrayLike, denominator: ArrayLike, empty: float = 0.0) -> np.ndarray:
    """Divide, and give `empty` where the denominator is 0."""
    result = np.full(np.shape(numerator), empty)
    return np.divide(numerator, denominator, out=result, where=np.asarray(denominator) > 0)
