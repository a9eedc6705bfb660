"""Checking X and y, with errors that name the recording."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..exceptions import InputError
from ._events import Events
from ._frames import Features
from ._types import EventsLike, FeaturesLike, TargetsLike

T = TypeVar("T")

# One recording's features: an entry for each column of a FeatureUnion.
Streams = tuple[Features, ...]


def as_list(items: Iterable[T], what: str) -> list[T]:
    """Return the per-recording items of X or y as a list."""
    if "onset" in getattr(items, "columns", ()):
        raise InputError(
            f"{what} is a table of events, but needs one item for each recording. Read the file "
            "with load_folder or read_event_table, or split the table by its filename column."
        )
    if hasattr(items, "to_numpy"):
        items = items.to_numpy()
    is_one_item = isinstance(items, str | bytes | os.PathLike | Mapping | Events)
    if is_one_item or not isinstance(items, Iterable):
        raise InputError(
            f"{what} must be a list with one item for each recording, got {items!r:.80}. "
            "For a single recording, write [item]."
        )
    return list(items)


def to_events(item: EventsLike, name: str) -> Events:
    """Convert one item of y. None means that nothing is known."""
    if item is None:
        return Events(reviewed=[])
    try:
        return item if isinstance(item, Events) else Events(item)
    except InputError as error:
        raise InputError(f"Labels of {name}: {error}") from None


def name_of(streams: Streams, index: int) -> str:
    """Return a recording's name for error messages."""
    return streams[0].origin or f"recording {index}"


def check_streams(X: FeaturesLike) -> list[Streams]:
    """Return each recording's feature streams, which may differ in frame rate."""
    rows = []
    for index, item in enumerate(as_list(X, "X")):
        streams = tuple(item) if isinstance(item, np.ndarray | list | tuple) else (item,)
        if not streams or not all(isinstance(stream, Features) for stream in streams):
            raise InputError(
                f"A detector takes Features, but recording {index} is {item!r:.80}. Put a "
                "featurizer such as MelBandEnergy() before it in a Pipeline, or wrap your own "
                "frames in Features(values, frame_rate)."
            )
        ends = [stream.shape[0] / stream.frame_rate for stream in streams]
        if max(ends) - min(ends) > 2 / min(stream.frame_rate for stream in streams):
            raise InputError(
                f"The streams of {name_of(streams, index)} last {min(ends):g} and {max(ends):g} s. "
                "They must describe the same audio, each at its true frame_rate."
            )
        rows.append(streams)
    return rows


def fingerprint(streams: Streams) -> str:
    """Return a hash that identifies a recording, to detect training audio in a test set."""
    return streams[0].fingerprint or streams[0].digest()[:24]


def same_rate(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-7)


def check_targets(
    y: TargetsLike | None, durations: Sequence[float], names: Sequence[str] | None = None
) -> list[Events]:
    """Return the events of each recording, refusing those far past its end."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    items = as_list(y, "y")
    if len(items) != len(durations) or not items:
        raise InputError(
            f"X has {len(durations)} recordings and y has {len(items)} lists of events. Give one "
            "list for each recording, and an empty one where nothing happens."
        )
    targets = []
    for index, (item, duration) in enumerate(zip(items, durations, strict=True)):
        name = names[index] if names else f"recording {index}"
        targets.append(to_events(item, name))
        check_within(targets[-1], duration, name)
    return targets


def check_within(events: Events, duration: float, name: str) -> None:
    """Allow events to run slightly past the end, as hand-drawn ones do, but no further."""
    limit = duration + max(1.0, 0.05 * duration)
    for event in events:
        if event.offset > limit:
            raise InputError(
                f"{name} lasts {duration:g} s, but its {event.label!r} event runs from "
                f"{event.onset:g} to {event.offset:g} s. Are the times milliseconds or samples, "
                "or the labels another recording's?"
            )
    for start, stop, *_ in events.reviewed or ():
        if start > limit:
            raise InputError(
                f"{name} lasts {duration:g} s, but a reviewed span runs from {start:g} to "
                f"{stop:g} s. Are the times milliseconds or samples?"
            )
