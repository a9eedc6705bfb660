"""The ``name_annotations.csv`` files of DAS, the Deep Audio Segmenter."""

from __future__ import annotations

from dataclasses import replace

from .._cells import is_absent
from .._columns import from_header
from .._event_rows import split_header, to_table
from .._grid import Row, Source, at_row
from .._table import Reading, Table

_HEADER = {"name", "start_seconds", "stop_seconds"}


def recognizes(source: Source) -> bool:
    return source.shows(lambda rows: any(map(_is_header, rows)))


def read(source: Source, reading: Reading) -> Table:
    header, body = split_header(source)
    with at_row(source.path, header):
        if reading.chosen(header.cells) is None:
            reading = replace(reading, label_column="name")
        columns = from_header(header, body, reading)
    # DAS keeps the name of a class that doesn't occur in a row without a start, and with stop 0.
    start, stop = columns.roles["onset"], columns.roles["offset"]
    timed = [
        row
        for row in body
        if not (is_absent(row.get(start)) and is_absent(row.get(stop).strip("0.,")))
    ]
    return to_table(source, timed, columns, reading)


def _is_header(row: Row) -> bool:
    return {cell.lower().replace(" ", "_") for cell in row.cells} >= _HEADER
