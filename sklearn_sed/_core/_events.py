"""The events of one recording, with its reviewed spans and clip-level tags."""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ..exceptions import InputError
from ._event import FIELDS, Event, Label, sorted_labels
from ._reviewed import Span, SpanLike, merge_spans, to_reviewed, to_tags
from ._types import DataFrameLike, EventLike

if TYPE_CHECKING:
    import pandas as pd


class Events(Sequence[Event]):
    """What is known about one recording: an immutable sequence of events that keeps its order.

    Parameters
    ----------
    events : iterable or DataFrame
        :class:`Event` objects, rows ``(onset, offset, label[, azimuth[, elevation]])``, or a
        DataFrame with ``onset``, ``offset``, ``label`` or ``event_label``, and optionally the
        other fields of :class:`Event`.
    reviewed : rows of (start, stop) or (start, stop, label), optional
        The spans in which every event, or every event of one class, is listed. Elsewhere only
        the listed events are known. By default the whole recording; ``[]`` is none of it.
    tags : labels, optional
        Weak labels: classes that occur at unknown times. A tagged class without a listed event
        counts as absent only in reviewed spans that name the class.

    Attributes
    ----------
    reviewed : tuple of rows, or None
    tags : tuple of labels
    """

    __slots__ = ("_events", "_reviewed", "_tags")
    _reviewed: tuple[Span, ...] | None
    _tags: tuple[Label, ...]

    def __init__(
        self,
        events: Iterable[EventLike] | DataFrameLike = (),
        *,
        reviewed: Iterable[SpanLike] | None = None,
        tags: Iterable[Label] = (),
    ) -> None:
        if isinstance(events, str | bytes | Mapping) or not isinstance(events, Iterable):
            raise InputError(f"expected rows of (onset, offset, label), got {events!r:.80}.")
        rows = _dataframe_rows(events) if hasattr(events, "columns") else events
        self._events = tuple(row if isinstance(row, Event) else _event(row) for row in rows)
        self._reviewed, self._tags = to_reviewed(reviewed), to_tags(tags)
        if isinstance(events, Events):  # a copy must not turn unknown audio into background
            self._reviewed = events.reviewed if reviewed is None else self._reviewed
            self._tags = self._tags or events.tags

    @property
    def reviewed(self) -> tuple[Span, ...] | None:
        return self._reviewed

    @property
    def tags(self) -> tuple[Label, ...]:
        return self._tags

    @property
    def labels(self) -> list[Label]:
        """The classes that occur, as events or as tags."""
        return sorted_labels([*self._tags, *(event.label for event in self._events)])

    @property
    def untimed(self) -> list[Label]:
        """The tagged classes that have no event."""
        timed = {event.label for event in self._events} if self._tags else set()
        return [label for label in self._tags if label not in timed]

    @property
    def is_complete(self) -> bool:
        """Whether every event of every class is listed."""
        return self._reviewed is None and not self.untimed

    def reviewed_for(self, label: Label) -> np.ndarray:
        """Return disjoint (start, stop) rows in which every event of a class is listed.

        The last stop may be infinite.
        """
        spans = [(0.0, np.inf)] if self._reviewed is None else self._reviewed
        has_times = label not in self.untimed
        # A span without a label covers every class, except those that are only tagged.
        return merge_spans([s[:2] for s in spans if s[2:] == (label,) or (has_times and not s[2:])])

    def known(self, label: Label) -> np.ndarray:
        """Return disjoint (start, stop) rows in which a class is known to be present or absent."""
        present = [(event.onset, event.offset) for event in self._events if event.label == label]
        return merge_spans([*self.reviewed_for(label), *present])

    def with_events(self, events: Iterable[EventLike]) -> Events:
        """Return a copy with the events replaced, and the same reviewed spans and tags."""
        return Events(list(events), reviewed=self._reviewed, tags=self._tags)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> Events: ...
    def __getitem__(self, index: int | slice) -> Event | Events:
        if isinstance(index, slice):
            return self.with_events(self._events[index])
        return self._events[index]

    def __len__(self) -> int:
        return len(self._events)

    def __iter__(self) -> Iterator[Event]:
        return iter(self._events)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events | list | tuple):
            return NotImplemented
        known = (other.reviewed, other.tags) if isinstance(other, Events) else (None, ())
        return self._events == tuple(other) and (self._reviewed, self._tags) == known

    def __hash__(self) -> int:
        return hash(self._events)

    def __repr__(self) -> str:
        shown = [repr(event) for event in self._events[:10]]
        if len(self) > 10:
            shown.append(f"... {len(self) - 10} more")
        return "Events([" + ",\n        ".join(shown) + f"]{self._known_repr()})"

    def _known_repr(self) -> str:
        reviewed = "" if self._reviewed is None else f", reviewed={list(self._reviewed)!r:.300}"
        return reviewed + (f", tags={list(self._tags)}" if self._tags else "")

    def _repr_html_(self) -> str:
        table = self.to_dataframe().drop(columns="trajectory", errors="ignore")
        # These CSS classes keep a notebook from typesetting a label with dollar signs as a formula.
        plain = ["tex2jax_ignore", "mathjax_ignore"]
        text = str(table.to_html(max_rows=60, float_format="{:.3f}".format, classes=plain))
        known = html.escape(self._known_repr().removeprefix(", "))
        return text + (f"<pre>{known}</pre>" if known else "")

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row per event: ``onset``, ``offset``, ``label``, and the other fields in use."""
        import pandas as pd

        columns = {name: [getattr(event, name) for event in self] for name in FIELDS}
        used = [n for n in FIELDS[3:] if any(value is not None for value in columns[n])]
        table = pd.DataFrame({name: columns[name] for name in (*FIELDS[:3], *used)})
        return table.astype({"onset": float, "offset": float})


def _event(row: Any) -> Event:
    """Convert a row of unchecked values; Event checks each of them."""
    if isinstance(row, Mapping):
        values = {name: row.get(name) for name in FIELDS}
        return Event(**{**values, "label": row.get("event_label", row.get("label"))})
    if isinstance(row, str) or not hasattr(row, "__len__") or len(row) not in (3, 4, 5):
        raise InputError(
            f"an event is (onset, offset, label[, azimuth[, elevation]]), got {row!r:.80}. "
            "y holds one list of such rows for each recording."
        )
    return Event(*row)


def _dataframe_rows(table: pd.DataFrame) -> list[dict[str, object]]:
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


def in_time_order(events: Iterable[Event]) -> Events:
    return Events(sorted(events, key=lambda event: (event.onset, event.offset)))
