"""Checking X, y and parameters, with errors that name the recording."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._events import Events
from ._frames import Features
from .exceptions import InputError

# One recording's features: an entry for each column of a FeatureUnion.
Streams = tuple[Features, ...]


def object_array(items: Sequence[Any]) -> np.ndarray:
    """Return a 1-D object array; ``np.array`` would unpack items that are sequences."""
    array = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def as_list(items: Any, what: str) -> list[Any]:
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


def to_events(item: Any, name: str) -> Events:
    """Convert one item of y."""
    try:
        return item if isinstance(item, Events) else Events(item)
    except InputError as error:
        raise InputError(f"Labels of {name}: {error}") from None


def name_of(streams: Streams, index: int) -> str:
    return streams[0].origin or f"recording {index}"


def check_streams(X: Any) -> list[Streams]:
    """Return each recording's feature streams, all of one clock and one layout."""
    rows = []
    for index, item in enumerate(as_list(X, "X")):
        streams = tuple(item) if isinstance(item, np.ndarray | list | tuple) else (item,)
        if not streams or not all(isinstance(stream, Features) for stream in streams):
            raise InputError(
                f"A detector takes Features, but recording {index} is {item!r:.80}. Put a "
                "featurizer such as MelBandEnergy() before it in a Pipeline, or wrap your own "
                "frames in Features(values, frame_rate)."
            )
        first = streams[0]
        for other in streams[1:]:
            if not same_rate(first.frame_rate, other.frame_rate) or (
                abs(first.shape[0] - other.shape[0]) > 1
            ):
                raise InputError(
                    f"The streams of {name_of(streams, index)} have different clocks: "
                    f"{first.shape[0]} frames at {first.frame_rate:g} a second, and "
                    f"{other.shape[0]} at {other.frame_rate:g}. Give every featurizer the same "
                    "hop_duration and sample_rate."
                )
        rows.append(streams)
    return rows


def n_frames(streams: Streams) -> int:
    return min(stream.shape[0] for stream in streams)


def same_rate(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-7)


def check_targets(y: Any, rows: Sequence[Streams]) -> list[Events]:
    """Return the events of each recording, refusing those far past its end."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    items = as_list(y, "y")
    if len(items) != len(rows) or not rows:
        raise InputError(
            f"X has {len(rows)} recordings and y has {len(items)} lists of events. Give one list "
            "for each recording, and an empty one where nothing happens."
        )
    targets = []
    for index, (item, streams) in enumerate(zip(items, rows, strict=True)):
        targets.append(to_events(item, name_of(streams, index)))
        check_within(targets[-1], streams[0].duration, name_of(streams, index))
    return targets


def check_within(events: Events, duration: float, name: str) -> None:
    """Allow events to run slightly past the end, as hand-drawn ones do, but no further."""
    for event in events:
        if event.offset > duration + max(1.0, 0.05 * duration):
            raise InputError(
                f"{name} lasts {duration:g} s, but its {event.label!r} event runs from "
                f"{event.onset:g} to {event.offset:g} s. Are the times milliseconds or samples, "
                "or the labels another recording's?"
            )


def check_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Return a finite parameter within its range; with `above`, it must exceed `low`."""
    is_number = isinstance(value, numbers.Real) and math.isfinite(value)
    if not is_number or not low <= value <= high or (above and value == low):
        bound = f"above {low:g}" if above else f"of at least {low:g}"
        bound += f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number {bound}, got {value!r}.")
    return float(value)


def check_count(value: Any, name: str, low: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < low:
        raise InputError(f"{name} must be a whole number of at least {low}, got {value!r}.")
    return int(value)


def check_choice(value: Any, name: str, choices: Iterable[Any]) -> None:
    options = list(choices)
    if value not in options:
        raise InputError(f"{name} must be one of {options}, got {value!r}.")


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Return independent seeds, without touching numpy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return [int(seed) for seed in random_state.randint(2**31 - 1, size=count)]
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_count(random_state, "random_state", 0)
    return [int(seed) for seed in np.random.default_rng(random_state).integers(2**31, size=count)]


def cache_folder(memory: Any, name: str) -> str | None:
    """Return our folder within a ``memory=`` argument: a path, a ``joblib.Memory`` or None."""
    location = getattr(memory, "location", memory)
    if location is None:
        return None
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"memory must be a folder, a joblib.Memory or None, got {memory!r}.")
    return os.path.join(os.path.abspath(os.path.expanduser(location)), "sklearn_sed", name)
