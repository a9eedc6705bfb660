"""Pairing references with predictions, and flattening them into arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import Event, Events, Label, as_list, sorted_labels, to_events
from ..exceptions import InputError


@dataclass(frozen=True)
class Table:
    """One side's events of the scored classes, from all recordings."""

    events: list[Event]
    recording: np.ndarray
    column: np.ndarray
    onset: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True)
class Pairs:
    reference: Table
    prediction: Table
    classes: list[Label]
    names: list[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), len(self.classes)

    def cell(self, table: Table) -> np.ndarray:
        """Number each event's (recording, class)."""
        return table.recording * len(self.classes) + table.column

    def tally(self, cell: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum into a ``(recordings, classes)`` array."""
        size = len(self.names) * len(self.classes)
        return np.bincount(cell, weights, size).reshape(self.shape).astype(float)


def align(y_true: Any, y_pred: Any, missing: Any = ()) -> tuple[list[Any], list[Events], list[Any]]:
    """Return the recordings' names, their references, and the predictions in the same order."""
    if isinstance(y_true, Mapping) != isinstance(y_pred, Mapping):
        raise InputError("Give y_true and y_pred both as {filename: events}, or both as lists.")
    if isinstance(y_true, Mapping):
        unknown = [name for name in y_pred if name not in y_true]
        if unknown:
            raise InputError(
                f"{len(unknown)} predicted recording(s), such as {unknown[0]!r}, are not in the "
                f"reference, whose names look like {next(iter(y_true), None)!r}. Spell the names "
                "alike, and list a recording without events there as empty."
            )
        names, references = list(y_true), list(y_true.values())
        predictions = [y_pred.get(name, missing) for name in names]
    else:
        references, predictions = as_list(y_true, "y_true"), as_list(y_pred, "y_pred")
        if len(references) != len(predictions):
            raise InputError(
                f"y_true has {len(references)} recordings and y_pred has {len(predictions)}. "
                "Give one list of events for each recording, empty where there are none."
            )
        names = [f"recording {index}" for index in range(len(references))]
    return names, list(map(to_events, references, names)), predictions


def pair_up(y_true: Any, y_pred: Any, labels: Iterable[Label] | None) -> Pairs:
    names, references, predictions = align(y_true, y_pred)
    predictions = list(map(to_events, predictions, names))
    known, found = (
        {e.label for events in side for e in events} for side in (references, predictions)
    )
    if confused := {str(c) for c in known - found} & {str(c) for c in found - known}:
        raise InputError(
            f"The label {min(confused)} is a number on one side and text on the other, so it "
            "would never match. Convert one side."
        )
    classes = scored_classes(labels, known | found)
    return Pairs(flatten(references, classes), flatten(predictions, classes), classes, names)


def scored_classes(labels: Iterable[Label] | None, present: set[Label]) -> list[Label]:
    if labels is None:
        return sorted_labels(present)
    if isinstance(labels, str):
        raise InputError(f"labels must be a list, such as [{labels!r}].")
    return list(dict.fromkeys(labels))


def flatten(recordings: list[Events], classes: list[Label]) -> Table:
    columns = {label: column for column, label in enumerate(classes)}
    kept = [[event for event in events if event.label in columns] for events in recordings]
    events = [event for recording in kept for event in recording]
    return Table(
        events,
        np.repeat(np.arange(len(kept)), list(map(len, kept))),
        np.array([columns[event.label] for event in events], np.int64),
        np.array([event.onset for event in events], float),
        np.array([event.offset for event in events], float),
    )


def ratio(numerator: Any, denominator: Any, empty: float = 0.0) -> np.ndarray:
    """Divide, with a fixed value where there is nothing to divide by."""
    result = np.full(np.shape(numerator), empty)
    return np.divide(numerator, denominator, out=result, where=np.asarray(denominator) > 0)
