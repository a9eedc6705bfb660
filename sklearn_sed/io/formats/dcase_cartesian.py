"""DCASE frame lists from 2020 on: frame, class, [track,] x, y, z[, distance]."""

from __future__ import annotations

from .._grid import Source
from .._table import ByName, Reading, Rows, Table, Writing
from ._frames import frame_rows, read_numbers, to_table
from ._places import cartesian_places, vectors


def read(source: Source, reading: Reading) -> Table:
    frames = read_numbers(source, (5, 6, 7), "[track,] x, y, z[, distance]")
    return to_table(frames, cartesian_places(frames, reading, must_know_unit=False), reading)


def write(table: ByName, writing: Writing) -> Rows:
    return frame_rows(table[None], writing, vectors)
