"""Sonic Visualiser's layers: start, duration and label."""

from __future__ import annotations

import math

from .._cells import is_time
from .._columns import Columns
from .._event_rows import has_header, no_table, read_headed, to_table, without_titles
from .._grid import Row, TextFile
from .._header import time_pair
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    if has_header(source):
        return read_headed(source, options)
    body = without_titles(source.rows(lambda rows: _sample(rows) is not None), math.inf)
    if (sample := _sample(body)) is None:
        raise no_table(source)
    # A region layer exports a value between the start and the duration.
    has_value = len(sample.cells) == 4 and is_time(sample.cells[2])
    roles = {"onset": 0, "duration": 1 + has_value, "label": 2 + has_value}
    return to_table(source, body, Columns(roles, width=3 + has_value), options)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    return [[event.onset, round(event.duration, 9), event.label] for event in table[None]]


def _sample(rows: list[Row]) -> Row | None:
    return next((row for row in rows if time_pair(row) == 0), None)
