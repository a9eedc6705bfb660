"""Tables with one row an event: plain, DESED, Raven, Audacity, TUT and Sonic Visualiser."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core import FIELDS, Event, Events, Label
from .._utils import PathLike
from ..exceptions import AnnotationError, InputError
from ._cells import check_one_decimal_mark, is_absent, is_time, to_number, to_seconds, unescape
from ._columns import Columns, find_header, from_first_row, from_header, is_audio_name
from ._grid import NoTableError, Row, at_row, read_rows


@dataclass(frozen=True)
class Entry:
    """What one row says. Without an event, it only lists its recording."""

    row: Row
    filename: str | None
    event: Event | None
    reviewed: tuple[tuple[Any, ...], ...] | None = None
    tags: tuple[Label, ...] = ()


def gather(entries: Sequence[Entry]) -> Events:
    """Return all that some rows say about one recording."""
    spans = [entry.reviewed for entry in entries if entry.reviewed is not None]
    return Events(
        [entry.event for entry in entries if entry.event],
        reviewed=[span for own in spans for span in own] if spans else None,
        tags=[tag for entry in entries for tag in entry.tags],
    )


def read_entries(
    path: PathLike, format: str | None, label_column: str | None, default_label: Any
) -> tuple[list[Entry], Columns]:
    rows = read_rows(
        path, lambda r: find_header(r) is not None or _headerless(r, format) is not None
    )
    if not rows:
        return [], Columns({})
    if (index := find_header(rows)) is not None:
        header = rows[index]
        # Tables that were pasted together repeat their header.
        body = [row for row in rows[index + 1 :] if row.cells != header.cells]
        with at_row(path, header):
            columns = from_header(header, body, label_column)
    elif layout := _headerless(rows, format):
        columns, body = layout
        if format is None and len(body[0].cells) > 3 and all(map(is_time, body[0].cells)):
            raise AnnotationError(
                f"{path}, row {body[0].number}: rows of bare numbers are ambiguous. For DCASE "
                "frame lists, set format to 'dcase_polar' or 'dcase_cartesian'."
            )
    else:
        widest = max(rows[:20], key=lambda row: len(row.cells))
        is_tabular = sum(sum(map(is_time, row.cells)) >= 2 for row in rows) * 2 >= len(rows)
        raise (AnnotationError if is_tabular else NoTableError)(
            f"{path}, row {widest.number}: found no event times in {widest.cells!r:.200}. Name "
            "the columns onset, offset and label, and filename for several recordings."
        )
    times = [
        columns.roles[role] for role in ("onset", "offset", "duration") if role in columns.roles
    ]
    check_one_decimal_mark(path, ((row, row.get(column)) for row in body for column in times))
    entries = []
    for row in body:
        with at_row(path, row):
            entries.append(_entry(row, columns, default_label))
    if "selection" in columns.roles:
        entries = _raven_selections(path, entries, columns)
    return entries, columns


def _headerless(rows: list[Row], format: str | None) -> tuple[Columns, list[Row]] | None:
    def is_data(row: Row) -> bool:
        return is_time(row.cells[0]) or is_audio_name(row.cells[0]) or is_time(row.get(2))

    start = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    # Titles are skipped. A row of names is not: it may say that a column is no end time.
    if format != "sonic_visualiser" and any(len(row.cells) > 2 for row in rows[:start]):
        return None
    body = [row for row in rows[start:] if row.cells[0] != "\\"]
    columns = from_first_row(body, format)
    return (columns, body) if columns else None


def _entry(row: Row, columns: Columns, default_label: Any) -> Entry:
    cell = {role: row.get(column) for role, column in columns.roles.items()}
    if columns.width is not None and len(row.cells) > columns.width:
        raise InputError(
            f"{len(row.cells)} cells where {columns.width} are expected: {row.cells!r:.200}. Put "
            "quotes around a label or number that contains the separator."
        )
    filename = unescape(cell["filename"]) if "filename" in cell else None
    if filename == "":
        raise InputError("the file name is empty. Repeat it on every row.")
    end_role = "offset" if "offset" in cell else "duration"
    label = cell.get("label", "")
    if (row_type := cell.get("row_type", "").lower()) not in ("", "event"):
        start, stop = (
            None if is_absent(cell[r]) else to_seconds(cell[r], r, columns.units.get(r, 1))
            for r in ("onset", end_role)
        )
        if end_role == "duration" and start is not None and stop is not None:
            stop = round(start + stop, 9)
        return _knowledge(Entry(row, filename, None), row_type, start, stop, unescape(label))
    if filename and all(map(is_absent, (cell["onset"], cell[end_role], label))):
        if not columns.header and len(row.cells) <= 2 and not is_audio_name(filename):
            raise InputError(f"expected a recording and its event's times, got {row.cells!r:.200}.")
        return Entry(row, filename, None)

    onset, end = (to_seconds(cell[r], r, columns.units.get(r, 1)) for r in ("onset", end_role))
    if end_role == "duration":
        end = round(onset + end, 9)
    elif end < onset and not columns.header:
        raise InputError(
            f"offset {end:g} is before onset {onset:g}. If the second column is a duration, set "
            "format to 'sonic_visualiser'."
        )
    if not label and default_label is None:
        raise InputError(
            "the event has no label. Add one, name its column with label_column, or give all "
            "such events one with default_label."
        )
    extras: dict[str, Any] = {
        role: to_number(cell[role], role)
        for role in FIELDS[3:]
        if role != "trajectory" and not is_absent(cell.get(role, ""))
    }
    if not is_absent(cell.get("trajectory", "")):
        extras["trajectory"] = [step.split() for step in cell["trajectory"].split("|")]
    return Entry(row, filename, Event(onset, end, unescape(label) or default_label, **extras))


def _knowledge(
    entry: Entry, row_type: str, start: float | None, stop: float | None, label: str
) -> Entry:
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


def _raven_selections(path: PathLike, entries: list[Entry], columns: Columns) -> list[Entry]:
    """Keep a selection once, however many views list it, and time it within its own file."""
    roles = columns.roles
    unique: dict[Any, Entry] = {}
    for entry in entries:
        number = entry.row.get(roles["selection"]) or entry.row.number
        event = entry.event and (entry.event.onset, entry.event.offset, entry.event.label)
        unique.setdefault((number, entry.filename, event), entry)
    entries = list(unique.values())
    # Files of one name in different folders are told apart by their paths.
    paths = [unescape(entry.row.get(roles.get("begin_path"))) for entry in entries]
    if all(paths) and len(set(paths)) > len({entry.filename for entry in entries}):
        entries = [replace(e, filename=name) for e, name in zip(entries, paths, strict=True)]

    if "file_offset" not in roles:
        if len({entry.filename for entry in entries}) > 1:
            raise AnnotationError(
                f"{path} spans several files, but its times run through all of them. In Raven, "
                "add the measurement 'File Offset (s)' and save the table again."
            )
        return entries
    timed, file_starts = [], {}
    for entry in entries:
        if entry.event:
            with at_row(path, entry.row):
                cell = entry.row.get(roles["file_offset"])
                onset = to_seconds(cell, "File Offset", columns.units["file_offset"])
                file_starts[entry.filename] = entry.event.onset - onset
                timed.append((entry, entry.event, entry.event.onset - onset))
    if "filename" not in roles and any(start > 0.01 for _, _, start in timed):
        raise AnnotationError(
            f"{path} spans several files, but doesn't name them. In Raven, add the measurement "
            "'Begin File' and save the table again."
        )
    result = []
    for entry, event, start in timed:
        with at_row(path, entry.row):
            last_file = entry.row.get(roles.get("end_file"))
            if last_file in ("", entry.row.get(roles.get("filename"))):
                result.append(
                    replace(entry, event=_shifted(event, start, event.onset, event.offset))
                )
            elif (cut := file_starts.get(last_file)) is not None:
                result.append(replace(entry, event=_shifted(event, start, event.onset, cut)))
                result.append(Entry(entry.row, last_file, _shifted(event, cut, cut, event.offset)))
            else:
                raise InputError(
                    f"the selection runs on into {last_file}, and the table doesn't say where "
                    "that file begins. Split the selection at the boundary."
                )
    return result


def _shifted(event: Event, start: float, onset: float, offset: float) -> Event:
    if start == 0:
        return replace(event, onset=onset, offset=offset)
    return replace(event, onset=round(onset - start, 9), offset=round(offset - start, 9))
