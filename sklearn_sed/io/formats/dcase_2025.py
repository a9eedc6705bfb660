"""DCASE 2025, for stereo: frame, class, source, azimuth, distance in cm, onscreen."""

from __future__ import annotations

import numpy as np

from .._grid import TextFile
from .._header import keys
from .._table import AnnotationTable, EventsByName, ReadOptions, Rows, WriteOptions
from ._frames import frame_rows, read_numbers, to_table
from ._places import check_distances, to_metres

_HEADER = ["frame", "class", "source", "azimuth", "distance", "onscreen"]


def recognizes(source: TextFile) -> bool:
    def is_header(names: list[str]) -> bool:
        return names[0].startswith("frame") and names[3:5] == _HEADER[3:5]

    return source.shows(lambda rows: any(is_header(keys(row)) for row in rows))


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    frames = read_numbers(source, (5, 6), "source, azimuth, distance[, onscreen]")
    frames.refuse(
        ~np.isin(frames.values[:, 5:], [0, 1]).all(axis=1),
        "the last cell, onscreen, is not 0 or 1. Is the format 'dcase_2024'?",
    )
    distance = to_metres(frames, 4, options, usual="cm", must_know_unit=True)
    places = np.c_[frames.values[:, 3], np.full(len(distance), np.nan), distance]
    return to_table(frames, (frames.values[:, 2], places), options)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    def cells(places: np.ndarray) -> np.ndarray:
        # Whole numbers, as in the organisers' files. Audio can't tell what is on screen.
        return np.c_[places[:, 0], 100 * places[:, 2], np.zeros(len(places))].round()

    check_distances(table[None], options)
    return [[*_HEADER], *frame_rows(table[None], options, cells)]
