"""The frame lists of DCASE Task 3, 2020 to 2024: one row for each source and 100 ms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from .._core import LABEL_RATE, Event, Events, Label, to_label_frames
from .._utils import MAX_TIME, PathLike
from ..exceptions import AnnotationError, InputError
from ..geometry import angle_between, to_angles, to_vector
from ._cells import is_time, to_number
from ._grid import Row, at_row, read_rows

DCASE_FORMATS = ("dcase_polar", "dcase_cartesian")
_MAX_SOURCES = 100
Step = tuple[int, float, float]  # frame, azimuth, elevation


def read_frames(path: PathLike, format: str, classes: Sequence[Label] | None) -> Events:
    def is_data(row: Row) -> bool:
        return len(row.cells) >= 4 and all(map(is_time, row.cells))

    def is_title(row: Row) -> bool:
        # A data row with a damaged first cell must fail, not pass for a title.
        return not is_time(row.cells[0]) and sum(map(is_time, row.cells)) < 3

    rows = read_rows(path, lambda opening: any(map(is_data, opening)))
    start = next((i for i, row in enumerate(rows) if not is_title(row)), None)
    if start is None and rows and "frame" not in rows[-1].cells[0].lower():
        raise AnnotationError(f"{path}, row {rows[0].number}: expected rows of numbers.")
    body = [] if start is None else rows[start:]
    sources: dict[tuple[int, int | None], list[Step]] = defaultdict(list)
    for row in body:
        with at_row(path, row):
            if len(row.cells) != len(body[0].cells):
                raise InputError(
                    f"{len(row.cells)} cells, but earlier rows have {len(body[0].cells)}."
                )
            number, track, step = _parse(row, format)
            if classes is not None and number >= len(classes):
                raise InputError(f"class {number} has no name; classes lists {len(classes)}.")
            sources[number, track].append(step)
    if format == "dcase_polar" and _are_vectors(body):
        raise AnnotationError(
            f"{path}: every row ends in three small numbers, which look like x, y, z and not like "
            "degrees. Read it as 'dcase_cartesian' (for score, with --prediction-format)."
        )
    events = [
        _event(run, number if classes is None else classes[number], track)
        for (number, track), steps in sorted(sources.items())
        for run in _runs(sorted(steps), path)
    ]
    return Events(sorted(events, key=lambda event: event.onset))


def _are_vectors(rows: list[Row]) -> bool:
    """Six cells end in x, y, z in some years, and in azimuth, elevation, distance in others."""
    if not rows or len(rows[0].cells) != 6:
        return False
    # Lazily: a real polar file gives itself away in its first rows.
    is_small = all(abs(to_number(cell, "each cell")) <= 2 for row in rows for cell in row.cells[3:])
    return is_small and any(to_number(c, "each cell") % 1 for row in rows for c in row.cells[3:5])


def _parse(row: Row, format: str) -> tuple[int, int | None, Step]:
    size = 2 if format == "dcase_polar" else 3
    values = [to_number(cell, "each cell") for cell in row.cells]
    if not size + 2 <= len(values) <= size + 4:
        direction = "azimuth, elevation" if size == 2 else "x, y, z"
        raise InputError(
            f"{format} rows are frame, class, [track,] {direction}[, distance]; this one has "
            f"{len(values)} cells."
        )
    first = 2 if len(values) == size + 2 else 3
    indices, place = values[:first], values[first : first + size]
    if not all(value.is_integer() for value in indices) or min(indices[:2]) < 0:
        raise InputError(f"frame, class and track must be whole numbers, got {indices}.")
    if indices[0] >= MAX_TIME * LABEL_RATE or not np.isfinite(place).all():
        raise InputError(f"frame {indices[0]:g} or its direction is past the limit.")
    if size == 3:
        if max(map(abs, place)) > 2:
            raise InputError(f"{place} is not a unit vector. Is the format 'dcase_polar'?")
        place = [float(angle) for angle in to_angles(place)]
    elif abs(place[1]) > 90:
        raise InputError(f"elevation {place[1]:g} is outside -90 to 90.")
    track = int(indices[2]) if first == 3 else None
    return int(indices[1]), track, (int(indices[0]), place[0], place[1])


def _runs(steps: list[Step], path: PathLike) -> list[list[Step]]:
    """Chain consecutive frames. Of several rows in one frame, each continues the nearest run."""
    runs: list[list[Step]] = []
    current: list[list[Step]] = []
    for frame, group in groupby(steps, key=lambda step: step[0]):
        new = list(group)
        if len(new) > _MAX_SOURCES:
            raise AnnotationError(
                f"{path}: frame {frame} lists one class and track more than {_MAX_SOURCES} times."
            )
        earlier = [run for run in current if run[-1][0] == frame - 1]
        partners = {0: 0} if earlier else {}
        if earlier and len(new) + len(earlier) > 2:
            from scipy.optimize import linear_sum_assignment

            ends = np.array([run[-1] for run in earlier])
            here = to_vector(*np.array(new)[:, 1:].T)
            cost = angle_between(here[:, None], to_vector(*ends[:, 1:].T))
            partners = dict(zip(*linear_sum_assignment(cost), strict=True))
        current = [earlier[partners[i]] if i in partners else [] for i in range(len(new))]
        runs += [run for run in current if not run]
        for run, step in zip(current, new, strict=True):
            run.append(step)
    return runs


def _event(run: list[Step], label: Label, track: int | None) -> Event:
    onset, offset = run[0][0] / LABEL_RATE, (run[-1][0] + 1) / LABEL_RATE
    turns = [next(same) for _, same in groupby(run, key=lambda step: step[1:])]
    if len(turns) == 1:
        return Event(onset, offset, label, run[0][1], run[0][2], track=track)
    path = tuple((frame / LABEL_RATE, azimuth, elevation) for frame, azimuth, elevation in turns)
    return Event(onset, offset, label, track=track, trajectory=path)


def frame_rows(
    events: Events, format: str, classes: Sequence[Label] | None, name: str
) -> list[list[Any]]:
    """Return rows of frame, class, track and direction, as the challenge takes them."""
    numbers = [class_number(event.label, classes, name) for event in events]
    owner, frame, azimuth, elevation, _ = to_label_frames(events, name)
    places = np.column_stack([azimuth, elevation])
    if format == "dcase_cartesian":
        places = to_vector(azimuth, elevation)
    return sorted(
        [when, numbers[i], events[i].track or 0, *(int(v) if v.is_integer() else v for v in place)]
        for i, when, place in zip(owner, frame.tolist(), places.tolist(), strict=True)
    )


def class_number(label: Label, classes: Sequence[Label] | None, name: str) -> int:
    if classes is not None and label in classes:
        return list(classes).index(label)
    if classes is None and str(label).isdecimal():
        return int(label)
    raise AnnotationError(
        f"{name}: DCASE files number their classes. Give classes, a list in which the position "
        f"of {label!r} is its number."
    )
