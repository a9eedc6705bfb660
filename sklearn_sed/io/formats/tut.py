"""TUT's lists: a recording, perhaps its scene, then start, end and label; no header."""

from __future__ import annotations

import re
from dataclasses import replace

from ...exceptions import AnnotationError
from .._cells import is_time
from .._columns import Columns
from .._event_rows import no_table, to_table, without_titles
from .._grid import Row, TextFile
from .._header import time_pair
from .._names import is_audio_name
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions

_SCENES = ("", "home", "residential_area", "street")


def recognizes(source: TextFile) -> bool:
    return source.shows(lambda rows: _layout(rows) is not None)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = source.rows(lambda rows: _layout(rows) is not None)
    if (columns := _layout(rows)) is None:
        raise no_table(source)
    table = to_table(source, without_titles(rows), columns, options)
    for entry in table.entries:
        row = entry.row
        if not entry.event and len(row.cells) <= 2 and not is_audio_name(row.cells[0]):
            raise AnnotationError(
                f"{source.path}, row {row.number}: expected a recording and its event's times, "
                f"got {row.cells!r:.200}."
            )
    if [cell.lower() for cell in rows[0].cells] == ["filename"]:  # DESED's unlabelled recordings
        return replace(table, entries=[replace(entry, reviewed=()) for entry in table.entries])
    return table


def write(table: EventsByName, options: WriteOptions) -> Rows:
    rows: Rows = []
    for name, events in table.items():
        rows += [[name, event.onset, event.offset, event.label] for event in events]
        if not events and name is not None:
            rows.append([name, None, None, None])
    return [row[int(None in table) :] for row in rows]


def _layout(rows: list[Row]) -> Columns | None:
    body = without_titles(rows)
    sample = next((row for row in body if time_pair(row) is not None), None)
    if sample is None:
        titles = rows[: len(rows) - len(body)]
        has_header = any(re.search("[,;\t]", "\t".join(row.cells)) for row in titles)
        is_file_list = bool(body) and not has_header and all(map(_only_lists_a_file, body))
        return Columns({"filename": 0, "onset": 2, "offset": 3}) if is_file_list else None
    first = time_pair(sample)
    if not first:
        return None
    # Without a recording's extension, only a word for a label tells this from other lists.
    label = sample.get(first + 2)
    if not is_audio_name(sample.cells[0]) and (
        not label or (is_time(label) and not label.isdigit())
    ):
        return None
    roles = {"filename": 0, "onset": first, "offset": first + 1, "label": first + 2}
    # Rows with a scene may end in the source type and the recording's identifier.
    return Columns(roles, width=7 if first == 2 else 4)


def _only_lists_a_file(row: Row) -> bool:
    """Any word but its scene after a recording's name is a tag."""
    name, scene = row.cells[0], row.get(1)
    # Split at the wrong separator, an event's row can pass for one long file name.
    has_times = any(map(is_time, re.split("[,;\t]", name)))
    is_scene = scene in _SCENES or name.startswith(f"audio/{scene}/")
    return is_audio_name(name) and len(row.cells) <= 2 and is_scene and not has_times
