"""Reading and writing tables that have one row for each event."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from .._core import FIELDS, Event, Events
from .._utils import spelled
from ..exceptions import InputError
from ._cells import check_one_decimal_mark, is_absent, is_time, to_number, to_seconds, unescape
from ._columns import Columns, from_header
from ._grid import NoTableError, Row, TextFile, at_row
from ._header import find_header, named
from ._names import is_audio_name
from ._table import AnnotationTable, Cell, EventsByName, ReadOptions, TableEntry
from ._verdict_rows import holds_verdicts
from ._verdict_table import verdict_table

_BOUNDS = ("onset", "offset", "duration", "low_frequency", "high_frequency")


def has_header(source: TextFile, *required: str) -> bool:
    """Whether a row has one of each set of names; by default, those of an event's times."""
    return source.shows(lambda rows: find_header(rows, *required) is not None)


def split_header(source: TextFile, *required: str) -> tuple[Row, list[Row]]:
    """Return the header and the rows below it. `required` is as in :func:`has_header`."""
    rows = source.rows(lambda rows: find_header(rows, *required) is not None)
    if (index := find_header(rows, *required)) is None:
        raise no_table(source)
    # Tables that were pasted together repeat their header.
    return rows[index], [row for row in rows[index + 1 :] if row.cells != rows[index].cells]


def without_titles(rows: list[Row], widest_title: float = 2) -> list[Row]:
    """Return the data rows of a headerless file, below any titles; [] if it has a header.

    A row with more than `widest_title` cells is a header, not a title. It can't be skipped, as it
    may give the columns another meaning, such as a duration in place of the end time.
    """

    def is_data(row: Row) -> bool:
        return is_time(row.cells[0]) or is_audio_name(row.cells[0]) or is_time(row.get(2))

    start = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    return [] if any(len(row.cells) > widest_title for row in rows[:start]) else rows[start:]


def no_table(source: TextFile) -> NoTableError:
    widest = max(source.opening()[:20], key=lambda row: len(row.cells), default=Row(1, []))
    return NoTableError(
        f"{source.path}, row {widest.number}: found no event times in {widest.cells!r:.200}. Name "
        "the columns onset, offset and label, and filename for several recordings. For classes "
        f"without times, set {spelled('format')} to 'tags'."
    )


def read_headed(source: TextFile, options: ReadOptions) -> AnnotationTable:
    """Read a table whose header names the times."""
    header, body = split_header(source)
    with at_row(source.path, header):
        columns = from_header(header, body, options)
    if holds_verdicts(header, body):
        read_plain = partial(to_table, source, columns=columns, options=options)
        return verdict_table(source.path, header, body, read_plain)
    table = to_table(source, body, columns, options)
    if not (names := named(header, "commonname speciescode")):
        return table

    def is_placeholder(entry: TableEntry) -> bool:
        """BirdNET lists a recording without detections as "nocall", with a confidence of 1."""
        is_nocall = all(entry.row.get(i) == "nocall" for i in names)
        is_certain = entry.event is not None and entry.event.score == 1
        return is_nocall and (is_certain or len(names) > 1)

    entries = [replace(e, event=None) if is_placeholder(e) else e for e in table.entries]
    return replace(table, entries=entries)


def to_table(
    source: TextFile, body: list[Row], columns: Columns, options: ReadOptions
) -> AnnotationTable:
    bounds = [columns.roles[role] for role in _BOUNDS if role in columns.roles]
    check_one_decimal_mark(source.path, ((row, row.get(i)) for row in body for i in bounds))
    entries = []
    for row in body:
        with at_row(source.path, row):
            cells = cells_of(row, columns)
            entries.append(to_entry(row, cells, options, columns.units))
    unused = tuple(i for i in range(len(columns.header)) if i not in columns.roles.values())
    return AnnotationTable(entries, columns.header, "filename" in columns.roles, unused=unused)


def cells_of(row: Row, columns: Columns) -> dict[str, str]:
    if columns.width is not None and len(row.cells) > columns.width:
        raise InputError(
            f"{len(row.cells)} cells where {columns.width} are expected: {row.cells!r:.200}. Put "
            "quotes around a label or number that contains the separator."
        )
    return {role: row.get(column) for role, column in columns.roles.items()}


def to_entry(
    row: Row,
    cells: Mapping[str, str],
    options: ReadOptions,
    units: Mapping[str, float] | None = None,
) -> TableEntry:
    """Convert a row, given as its cells by role, to an entry."""
    units = units or {}
    filename = unescape(cells["filename"]) if "filename" in cells else None
    if filename == "":
        raise InputError("the file name is empty. Repeat it on every row.")
    end_role = "offset" if "offset" in cells else "duration"
    label, row_type = unescape(cells.get("label", "")), cells.get("row_type", "").lower()
    is_event = row_type in ("", "event")
    if filename and is_event and all(map(is_absent, (cells["onset"], cells[end_role], label))):
        return TableEntry(row, filename)

    onset, end = (
        None
        if not is_event and is_absent(cells[role])
        else to_seconds(cells[role], role, units.get(role, 1))
        for role in ("onset", end_role)
    )
    if end_role == "duration" and onset is not None and end is not None:
        end = round(onset + end, 9)
    if not is_event or onset is None or end is None:
        return _tag_or_reviewed_entry(TableEntry(row, filename), row_type, onset, end, label)
    name = label or options.default_label
    if name is None:
        raise InputError(
            f"the event has no label. Add one, name its column with {spelled('label_column')}, "
            f"or give all such events one with {spelled('default_label')}."
        )
    extras: dict[str, Any] = {
        role: to_number(cell, role, units.get(role, 1))
        for role, cell in cells.items()
        if role in FIELDS[3:] and role != "trajectory" and not is_absent(cell)
    }
    if not is_absent(cells.get("trajectory", "")):
        extras["trajectory"] = [step.split() for step in cells["trajectory"].split("|")]
    return TableEntry(row, filename, Event(onset, end, name, **extras))


def _tag_or_reviewed_entry(
    entry: TableEntry, row_type: str, start: float | None, stop: float | None, label: str
) -> TableEntry:
    if row_type == "tag":
        if not label or (start, stop) != (None, None):
            raise InputError("a tag row has a label and no times.")
        return replace(entry, tags=(label,))
    if row_type != "reviewed":
        raise InputError(f"row_type must be event, reviewed or tag, got {row_type!r:.60}.")
    if start is None:
        if label or stop is not None:
            raise InputError("a reviewed span needs an onset; 0 is the start of the recording.")
        return replace(entry, reviewed=())
    span = (start, math.inf if stop is None else stop, label or None)
    return replace(entry, reviewed=Events(reviewed=[span]).reviewed)


def with_unique_names(entries: list[TableEntry]) -> list[TableEntry]:
    """Name recordings by their paths, where files of one name lie in different folders."""
    paths = {entry.full_path or entry.filename for entry in entries}
    if len(paths) == len({entry.filename for entry in entries}):
        return entries
    return [replace(entry, filename=entry.full_path or entry.filename) for entry in entries]


def used_fields(table: EventsByName, always: tuple[str, ...] = ()) -> list[str]:
    """Return the optional fields that some event has, and those in `always`."""
    everything = [event for events in table.values() for event in events]
    return [
        name
        for name in FIELDS[3:]
        if name in always or any(getattr(e, name) is not None for e in everything)
    ]


def field_cells(event: Event, names: list[str]) -> list[Cell]:
    values = [getattr(event, name) for name in names]
    return [_path_cell(value) if isinstance(value, tuple) else value for value in values]


def _path_cell(trajectory: tuple[tuple[float | None, ...], ...]) -> str:
    return "|".join(" ".join("nan" if v is None else repr(v) for v in row) for row in trajectory)
