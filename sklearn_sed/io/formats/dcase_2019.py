"""The event lists of DCASE 2019 Task 3, which give the elevation before the azimuth."""

from __future__ import annotations

from .._event_rows import has_header, read_headed, used_fields
from .._grid import TextFile
from .._table import EventsByName, Rows, WriteOptions

read = read_headed


def recognizes(source: TextFile) -> bool:
    return has_header(source, "soundeventrecording", "starttime", "endtime")


def write(table: EventsByName, options: WriteOptions) -> Rows:
    rows: Rows = [["sound_event_recording", "start_time", "end_time", "ele", "azi", "dist"]]
    rows += [[e.label, e.onset, e.offset, e.elevation, e.azimuth, e.distance] for e in table[None]]
    return rows if "distance" in used_fields(table) else [row[:-1] for row in rows]
