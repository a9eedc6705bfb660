"""Timed, labelled events."""

from __future__ import annotations

import math
import numbers
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ._limits import MAX_TIME, TOLERANCE
from .exceptions import InputError
from .geometry import to_angles, to_vector

if TYPE_CHECKING:
    import pandas as pd

Label = str | int


@dataclass(frozen=True, slots=True, repr=False)
class Event:
    """One sound: what, when, and optionally from where.

    Parameters
    ----------
    onset, offset : float
        Seconds from the start of the recording.
    label : str or int
        The class.
    azimuth, elevation : float, optional
        Degrees. For a moving source, the mean direction, computed if not given.
    score : float, optional
        A detector's confidence: the mean smoothed score of the frames above the threshold.
    track : int, optional
        Tells simultaneous sources apart.
    trajectory : rows of (time, azimuth, elevation), optional
        The path of a moving source. Each row holds until the next.
    """

    onset: float
    offset: float
    label: Label
    azimuth: float | None = None
    elevation: float | None = None
    score: float | None = None
    track: int | None = None
    trajectory: tuple[tuple[float, float, float], ...] | None = None

    def __post_init__(self) -> None:
        onset, offset = _number(self.onset, "onset"), _number(self.offset, "offset")
        if onset is None or offset is None:
            raise InputError("an event needs both an onset and an offset.")
        if onset < -TOLERANCE:
            raise InputError(f"onset {onset:g} is negative; times are seconds from the start.")
        if offset < onset:
            raise InputError(
                f"offset {offset:g} is before onset {onset:g}. Give the end time, not a duration."
            )
        if offset > MAX_TIME:
            raise InputError(
                f"offset {offset:g} is past the limit of {MAX_TIME:g} s; times are seconds "
                "from the start of the recording."
            )
        azimuth, elevation = _number(self.azimuth, "azimuth"), _number(self.elevation, "elevation")
        trajectory = _trajectory(self.trajectory)
        if trajectory and azimuth is None:
            azimuth, elevation = _mean_direction(trajectory, onset, offset)
        if (azimuth is None) != (elevation is None):
            raise InputError("give azimuth and elevation together; elevation 0 is the horizon.")
        if elevation is not None and abs(elevation) > 90 + TOLERANCE:
            raise InputError(f"elevation {elevation:g} is outside -90 to 90. Azimuth comes first.")
        track = _number(self.track, "track")
        assign = object.__setattr__
        assign(self, "onset", max(onset, 0.0))
        assign(self, "offset", max(offset, 0.0))
        assign(self, "label", _label(self.label))
        assign(self, "azimuth", azimuth)
        assign(self, "elevation", elevation)
        assign(self, "score", _number(self.score, "score"))
        assign(self, "track", None if track is None else int(track))
        assign(self, "trajectory", trajectory)

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return self.offset - self.onset

    def __repr__(self) -> str:
        parts = [f"{self.onset:g}", f"{self.offset:g}", repr(self.label)]
        for name in ("azimuth", "elevation", "score", "track"):
            if (value := getattr(self, name)) is not None:
                parts.append(f"{name}={value:.4g}")
        if self.trajectory:
            parts.append(f"trajectory=<{len(self.trajectory)} rows>")
        return f"Event({', '.join(parts)})"


FIELDS = tuple(field.name for field in fields(Event))


class Events(Sequence[Event]):
    """The events of one recording: an immutable sequence that keeps its order.

    Parameters
    ----------
    events : iterable or DataFrame
        :class:`Event` objects, rows ``(onset, offset, label[, azimuth, elevation])``, or a
        DataFrame with ``onset``, ``offset``, ``label`` or ``event_label``, and optionally the
        other fields of :class:`Event`.
    """

    __slots__ = ("_events",)

    def __init__(self, events: Iterable[Any] = ()) -> None:
        if isinstance(events, str | bytes | Mapping) or not isinstance(events, Iterable):
            raise InputError(f"expected rows of (onset, offset, label), got {events!r:.80}.")
        rows = _dataframe_rows(events) if hasattr(events, "columns") else events
        self._events = tuple(row if isinstance(row, Event) else _event(row) for row in rows)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> Events: ...
    def __getitem__(self, index: int | slice) -> Event | Events:
        return Events(self._events[index]) if isinstance(index, slice) else self._events[index]

    def __len__(self) -> int:
        return len(self._events)

    def __iter__(self) -> Iterator[Event]:
        return iter(self._events)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events | list | tuple):
            return NotImplemented
        return self._events == tuple(other)

    def __hash__(self) -> int:
        return hash(self._events)

    def __repr__(self) -> str:
        shown = [repr(event) for event in self._events[:10]]
        if len(self) > 10:
            shown.append(f"... {len(self) - 10} more")
        return "Events([" + ",\n        ".join(shown) + "])"

    def _repr_html_(self) -> str:
        table = self.to_dataframe().drop(columns="trajectory", errors="ignore")
        # The classes keep a notebook from typesetting a label with dollar signs as a formula.
        plain = ["tex2jax_ignore", "mathjax_ignore"]
        return str(table.to_html(max_rows=60, float_format="{:.3f}".format, classes=plain))

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row per event: ``onset``, ``offset``, ``label``, and the other fields in use."""
        import pandas as pd

        columns = {name: [getattr(event, name) for event in self] for name in FIELDS}
        used = [n for n in FIELDS[3:] if any(value is not None for value in columns[n])]
        table = pd.DataFrame({name: columns[name] for name in (*FIELDS[:3], *used)})
        return table.astype({"onset": float, "offset": float})


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """Return the distinct labels, numbers before text."""
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def _event(row: Any) -> Event:
    if isinstance(row, Mapping):
        values = {name: row.get(name) for name in FIELDS}
        return Event(**{**values, "label": row.get("event_label", row.get("label"))})
    if isinstance(row, str) or not hasattr(row, "__len__") or len(row) not in (3, 5):
        raise InputError(
            f"an event is (onset, offset, label[, azimuth, elevation]), got {row!r:.80}. "
            "y holds one list of such rows for each recording."
        )
    return Event(*row)


def _dataframe_rows(table: Any) -> list[dict[str, Any]]:
    names = set(table.columns)
    if table.empty:
        return []
    if not ({"onset", "offset"} <= names and names & {"label", "event_label"}):
        raise InputError(
            f"a table needs the columns onset, offset and label, got {list(table.columns)}."
        )
    if "filename" in names and table["filename"].nunique() > 1:
        raise InputError("the table holds several recordings. Split it by its filename column.")
    # A row with neither times nor label is how DESED tables list a recording without events.
    table = table.dropna(how="all", subset=list(names & {*FIELDS[:3], "event_label"}))
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def _number(value: Any, name: str) -> float | None:
    """Return a finite float, or None for None and NaN."""
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, got {value!r:.80}.") from None
    if math.isinf(number):
        raise InputError(f"{name} must be finite, got {number}.")
    return None if math.isnan(number) else number


def _label(value: Any) -> Label:
    if isinstance(value, str):
        # One spelling for accents, which macOS stores as separate characters.
        return unicodedata.normalize("NFC", str(value))
    if isinstance(value, numbers.Real) and float(value).is_integer():
        return int(float(value))
    raise InputError(f"a label is text or a whole number, got {value!r:.80}.")


def _trajectory(rows: Any) -> tuple[tuple[float, float, float], ...] | None:
    if rows is None:
        return None
    try:
        path = tuple((float(time), float(az), float(el)) for time, az, el in rows)
    except (TypeError, ValueError):
        raise InputError("a trajectory is rows of (time, azimuth, elevation).") from None
    table = np.reshape(path, (-1, 3))
    in_order = np.isfinite(table).all() and (np.diff(table[:, 0]) >= 0).all()
    if not in_order or (np.abs(table[:, 2]) > 90 + TOLERANCE).any():
        raise InputError("a trajectory needs rising times and elevations within -90 to 90.")
    return path or None


def _mean_direction(path: Any, onset: float, offset: float) -> tuple[float, float]:
    times, azimuths, elevations = np.transpose(path)
    held = np.diff(np.clip([onset, *times[1:], offset], onset, offset)) + 1e-12
    azimuth, elevation = to_angles(held @ to_vector(azimuths, elevations))
    return float(azimuth), float(elevation)
