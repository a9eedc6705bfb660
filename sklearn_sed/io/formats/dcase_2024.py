"""DCASE 2023 and 2024: references with angles and cm, and outputs with x, y, z and metres."""

from __future__ import annotations

import numpy as np

from .._grid import TextFile
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions
from ._frames import frame_rows, read_numbers, to_table
from ._places import cartesian_places, check_distances, polar_places, vectors


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    layout = "track, azimuth, elevation or x, y, z, and distance"
    frames = read_numbers(source, (4, 5, 6, 7), layout)
    to_places = cartesian_places if frames.width == 7 else polar_places
    return to_table(frames, to_places(frames, options, must_know_unit=True), options)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    check_distances(table[None], options)
    # Always seven cells: the organisers read six as angles and a distance.
    return frame_rows(table[None], options, lambda places: np.c_[vectors(places), places[:, 2]])
