"""The ``name_annotations.csv`` files of DAS, the Deep Audio Segmenter."""

from __future__ import annotations

from dataclasses import replace

from .._cells import is_absent
from .._columns import from_header
from .._event_rows import split_header, to_table
from .._grid import Row, TextFile, at_row
from .._table import AnnotationTable, ReadOptions

_HEADER = {"name", "start_seconds", "stop_seconds"}


def recognizes(source: TextFile) -> bool:
    return source.shows(lambda rows: any(map(_is_header, rows)))


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    header, body = split_header(source)
    with at_row(source.path, header):
        if options.chosen(header.cells) is None:
            options = replace(options, label_column="name")
        columns = from_header(header, body, options)
    # DAS keeps the name of a class that doesn't occur in a row without a start, and with stop 0.
    start, stop = columns.roles["onset"], columns.roles["offset"]
    timed = [
        row
        for row in body
        if not (is_absent(row.get(start)) and is_absent(row.get(stop).strip("0.,")))
    ]
    return to_table(source, timed, columns, options)


def _is_header(row: Row) -> bool:
    return {cell.lower().replace(" ", "_") for cell in row.cells} >= _HEADER
