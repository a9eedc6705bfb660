"""DCASE frame lists from 2020 on: frame, class, [track,] x, y, z[, distance]."""

from __future__ import annotations

from .._grid import TextFile
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions
from ._frames import frame_rows, read_numbers, to_table
from ._places import cartesian_places, vectors


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    frames = read_numbers(source, (5, 6, 7), "[track,] x, y, z[, distance]")
    return to_table(frames, cartesian_places(frames, options, must_know_unit=False), options)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    return frame_rows(table[None], options, vectors)
