"""DCASE frame lists from 2020 on: frame, class, [track,] azimuth, elevation[, distance]."""

from __future__ import annotations

import numpy as np

from .._grid import Source
from .._table import ByName, Reading, Rows, Table, Writing
from ._frames import frame_rows, read_numbers, to_table
from ._places import polar_places


def read(source: Source, reading: Reading) -> Table:
    frames = read_numbers(source, (4, 5, 6), "[track,] azimuth, elevation[, distance]")
    return to_table(frames, polar_places(frames, reading, must_know_unit=False), reading)


def write(table: ByName, writing: Writing) -> Rows:
    return frame_rows(table[None], writing, lambda places: np.nan_to_num(places[:, :2]))
