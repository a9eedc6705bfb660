"""The directions and distances in DCASE frame lists."""

from __future__ import annotations

import numpy as np

from ..._core import Events
from ..._utils import spelled
from ...exceptions import AnnotationError
from ...geometry import to_angles, to_vector
from .._table import ReadOptions, WriteOptions
from ._frames import FrameList, Places

_UNIT_BOUNDARY = 20  # the challenge's distances are below this in metres, and above it in cm


def polar_places(frames: FrameList, options: ReadOptions, *, must_know_unit: bool) -> Places:
    first = 2 if frames.width == 4 else 3
    angles = frames.values[:, first : first + 2]
    if frames.width == 6 and len(angles):
        _refuse_other_layouts(frames, options)
    frames.refuse(
        np.abs(angles[:, 1]) > 90,
        "the elevation is outside -90 to 90. If it is a distance, the format is 'dcase_2025'.",
    )
    distance = to_metres(frames, 5, options, usual=None, must_know_unit=must_know_unit)
    return frames.values[:, 2] if first == 3 else None, np.c_[angles, distance]


def cartesian_places(frames: FrameList, options: ReadOptions, *, must_know_unit: bool) -> Places:
    first = 2 if frames.width == 5 else 3
    points = frames.values[:, first : first + 3]
    frames.refuse(
        (np.abs(points) > 2).any(axis=1),
        "x, y, z is not a unit vector. Is the format 'dcase_polar'?",
    )
    distance = to_metres(frames, 6, options, usual="m", must_know_unit=must_know_unit)
    return frames.values[:, 2] if first == 3 else None, np.c_[*to_angles(points), distance]


def to_metres(
    frames: FrameList, column: int, options: ReadOptions, *, usual: str | None, must_know_unit: bool
) -> np.ndarray:
    """Return a column of distances; NaN if there is none, or if its unit is ambiguous."""
    unknown = np.full(len(frames.rows), np.nan)
    # Systems that find no distance fill the column with zeros.
    if column >= frames.width or not (values := frames.values[:, column]).any():
        return unknown
    frames.refuse(values < 0, "the distance is negative.")
    unit = options.distance_unit or _evident_unit(frames, column, usual)
    if unit is None and must_know_unit:
        raise AnnotationError(
            f"{frames.path}: distances from {values.min():g} to {values.max():g} could be metres "
            f"or centimetres. Set {spelled('distance_unit')} to 'm' or 'cm'."
        )
    return unknown if unit is None else values / (100 if unit == "cm" else 1)


def vectors(places: np.ndarray) -> np.ndarray:
    """Return x, y, z. These rows can't leave the elevation out, so an unknown one is 0."""
    return to_vector(places[:, 0], np.nan_to_num(places[:, 1]))


def check_distances(events: Events, options: WriteOptions) -> None:
    for event in events:
        if event.distance is None:
            raise AnnotationError(
                f"{options.path}: this format needs distances, and the {event.label!r} event at "
                f"{event.onset:g} s has none. Without them, write 'dcase_polar'."
            )


def _evident_unit(frames: FrameList, column: int, usual: str | None) -> str | None:
    """Return the layout's usual unit if the values suit it.

    If both units occur in the layout, large whole numbers are cm and small decimals are metres.
    """
    values = frames.values[:, column]
    if np.median(values[values > 0]) > _UNIT_BOUNDARY:
        return "cm" if usual == "cm" or (usual is None and not (values % 1).any()) else None
    has_decimals = not all(row.cells[column].isdecimal() for row in frames.rows)
    return "m" if usual == "m" or (usual is None and has_decimals) else None


def _refuse_other_layouts(frames: FrameList, options: ReadOptions) -> None:
    """Six cells end in x, y, z in some years, and in azimuth, distance, onscreen in 2025."""
    ends = frames.values[:, 3:]
    if (np.abs(ends) <= 2).all() and (ends[:, :2] % 1).any():
        raise AnnotationError(
            f"{frames.path}: every row ends in three small numbers, which look like x, y, z and "
            "not like degrees. Read it as 'dcase_cartesian' (for score, with --prediction-format)."
        )
    is_flag = all(row.cells[5] in ("0", "1") for row in frames.rows)
    if is_flag and (ends[:, 1] > _UNIT_BOUNDARY).all() and options.distance_unit is None:
        raise AnnotationError(
            f"{frames.path}: every row ends in 0 or 1, like DCASE 2025's onscreen. Read it as "
            f"'dcase_2025'; or if that is a distance, set {spelled('distance_unit')}."
        )
