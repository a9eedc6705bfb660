"""DCASE frame lists from 2020 on: frame, class, [track,] azimuth, elevation[, distance]."""

from __future__ import annotations

import numpy as np

from .._grid import TextFile
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions
from ._frames import frame_rows, read_numbers, to_table
from ._places import polar_places


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    frames = read_numbers(source, (4, 5, 6), "[track,] azimuth, elevation[, distance]")
    return to_table(frames, polar_places(frames, options, must_know_unit=False), options)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    return frame_rows(table[None], options, lambda places: np.nan_to_num(places[:, :2]))
