"""Audacity's label tracks: start, end and label, and perhaps a row with a frequency range."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from ..._utils import spelled
from ...exceptions import InputError
from .._cells import is_number_row, is_time, to_number, to_seconds
from .._columns import Columns
from .._event_rows import no_table, to_table, without_titles
from .._grid import Row, TextFile, at_row
from .._header import time_pair
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions

_BAND = "\\"  # begins the row below a label that has a frequency range
_NO_FREQUENCY = -1.0


def recognizes(source: TextFile) -> bool:
    return source.shows(_is_track)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = without_titles(source.rows(_is_track))
    body = [row for row in rows if row.cells[0] != _BAND]
    if not body:
        raise no_table(source)
    for row in body:
        with at_row(source.path, row):
            _check_order(row)
    columns = Columns({"onset": 0, "offset": 1, "label": 2}, width=3)
    if all(len(row.cells) == 4 and is_time(row.cells[3]) for row in body):  # BirdNET's confidence
        columns = Columns({**columns.roles, "score": 3}, width=4)
    table = to_table(source, body, columns, options)
    bands = {above.number: row for above, row in pairwise(rows) if row.cells[0] == _BAND}
    for index, entry in enumerate(table.entries):
        if entry.event and (band := bands.get(entry.row.number)):
            with at_row(source.path, band):
                low, high = (_frequency(band.get(column)) for column in (1, 2))
                event = replace(entry.event, low_frequency=low, high_frequency=high)
            table.entries[index] = replace(entry, event=event)
    return table


def write(table: EventsByName, options: WriteOptions) -> Rows:
    rows: Rows = []
    for event in table[None]:
        rows.append([event.onset, event.offset, event.label])
        if (band := [event.low_frequency, event.high_frequency]) != [None, None]:
            rows.append([_BAND, *(_NO_FREQUENCY if hz is None else hz for hz in band)])
    return rows


def _is_track(rows: list[Row]) -> bool:
    first = next((row for row in without_titles(rows) if time_pair(row) is not None), None)
    return first is not None and time_pair(first) == 0 and not is_number_row(first)


def _check_order(row: Row) -> None:
    onset, offset = to_seconds(row.get(0), "onset"), to_seconds(row.get(1), "offset")
    if offset < onset:
        raise InputError(
            f"offset {offset:g} is before onset {onset:g}. If the second column is a duration, set "
            f"{spelled('format')} to 'sonic_visualiser'."
        )


def _frequency(cell: str) -> float | None:
    value = to_number(cell, "a frequency")
    return None if value < 0 else value
