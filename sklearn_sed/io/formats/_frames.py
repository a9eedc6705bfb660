"""Reading and writing DCASE Task 3 frame lists: one row for each source and 100 ms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..._core import LABEL_RATE, Event, Events, Label, to_label_frames
from ..._utils import MAX_TIME, PathLike, spelled
from ...exceptions import AnnotationError, InputError
from ...geometry import angle_between, to_vector
from .._cells import is_number_row, is_time, to_number
from .._grid import NoTableError, Row, TextFile, at_row
from .._spelling import class_number
from .._table import AnnotationTable, ReadOptions, Rows, TableEntry, WriteOptions

_MAX_SOURCES = 100
Places = tuple[np.ndarray | None, np.ndarray]  # tracks; and azimuth, elevation, distance or NaN
Step = tuple[int, float, float | None, float | None]  # frame, azimuth, elevation, distance


@dataclass(frozen=True)
class FrameList:
    """The rows of a file, and their numbers."""

    path: PathLike
    rows: list[Row]
    values: np.ndarray

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def refuse(self, is_wrong: np.ndarray | np.bool_, message: str) -> None:
        if is_wrong.any():
            row = self.rows[is_wrong.argmax()]
            raise AnnotationError(
                f"{self.path}, row {row.number}: in {row.cells!r:.120}, {message}"
            )


def read_numbers(source: TextFile, widths: tuple[int, ...], layout: str) -> FrameList:
    def is_title(row: Row) -> bool:
        # A data row with a damaged first cell must fail, not pass for a title.
        return not is_time(row.cells[0]) and sum(map(is_time, row.cells)) < 3

    rows = source.rows(lambda opening: any(map(is_number_row, opening)))
    start = next((i for i, row in enumerate(rows) if not is_title(row)), len(rows))
    if rows and start == len(rows) and "frame" not in rows[-1].cells[0].lower():
        raise NoTableError(f"{source.path}, row {rows[0].number}: expected rows of numbers.")
    body, values = rows[start:], []
    width = len(body[0].cells) if body else widths[-1]
    for row in body:
        with at_row(source.path, row):
            if len(row.cells) != width:
                raise InputError(f"{len(row.cells)} cells, but earlier rows have {width}.")
            values.append([to_number(cell, "each cell") for cell in row.cells])
            if width not in widths:
                raise InputError(f"expected frame, class, {layout}; this row has {width} cells.")
    frames = FrameList(source.path, body, np.array(values).reshape(-1, width))
    is_far = ~np.isfinite(frames.values).all(axis=1) | (
        frames.values[:, 0] >= MAX_TIME * LABEL_RATE
    )
    frames.refuse(is_far, "the frame or its direction is past the limit.")
    return frames


def to_table(frames: FrameList, places: Places, options: ReadOptions) -> AnnotationTable:
    (tracks, coordinates), classes = places, options.classes
    indices = frames.values[:, : 2 if tracks is None else 3]
    is_odd = (indices % 1 != 0).any(axis=1) | (indices[:, :2] < 0).any(axis=1)
    frames.refuse(is_odd, "frame, class and track must be whole numbers.")
    if classes is not None:
        unnamed = f"the class has no name; {spelled('classes')} lists {len(classes)}."
        frames.refuse(indices[:, 1] >= len(classes), unnamed)
    cells = np.where(np.isnan(coordinates), np.array(None), coordinates).tolist()
    sources: dict[tuple[int, ...], list[Step]] = defaultdict(list)
    for (frame, *which), (azimuth, elevation, distance) in zip(
        indices.tolist(), cells, strict=True
    ):
        sources[tuple(map(int, which))].append((int(frame), azimuth, elevation, distance))
    events = [
        _event(run, number if classes is None else classes[number], *track)
        for (number, *track), steps in sorted(sources.items())
        for run in _runs(sorted(steps, key=lambda step: step[:2]), frames.path)
    ]
    return AnnotationTable(
        [TableEntry(Row(0, []), None, e) for e in sorted(events, key=lambda e: e.onset)]
    )


def frame_rows(
    events: Events, options: WriteOptions, cells: Callable[[np.ndarray], np.ndarray]
) -> Rows:
    """Return rows of frame, class, track, and the `cells` of (azimuth, elevation, distance)."""
    number = {label: class_number(label, options.classes, options.path) for label in events.labels}
    event_index, frame, *places = to_label_frames(events, options.path)
    numbers = [number[event.label] for event in events]
    tracks = _tracks(events, numbers, event_index, frame)
    rows = zip(event_index, frame.tolist(), cells(np.column_stack(places)).tolist(), strict=True)
    return sorted(
        [when, numbers[i], tracks[i], *(int(v) if v.is_integer() else v for v in place)]
        for i, when, place in rows
    )


def _tracks(
    events: Events, numbers: Sequence[int], event_index: np.ndarray, frame: np.ndarray
) -> list[int]:
    """Give each event its track, or a free one if it has none or its class already uses it."""
    ends = np.searchsorted(event_index, np.arange(len(events) + 1))
    busy: dict[tuple[int, int], set[int]] = defaultdict(set)
    tracks = [0] * len(events)
    for i in sorted(range(len(events)), key=lambda i: (events[i].track is None, events[i].onset)):
        frames = frame[ends[i] : ends[i + 1]].tolist()
        track, spare = events[i].track or 0, 0
        while not busy[numbers[i], track].isdisjoint(frames):
            track, spare = spare, spare + 1
        busy[numbers[i], track].update(frames)
        tracks[i] = track
    return tracks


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

            cost = angle_between(_vectors(new)[:, None], _vectors([run[-1] for run in earlier]))
            partners = dict(zip(*linear_sum_assignment(cost), strict=True))
        current = [earlier[partners[i]] if i in partners else [] for i in range(len(new))]
        runs += [run for run in current if not run]
        for run, step in zip(current, new, strict=True):
            run.append(step)
    return runs


def _vectors(steps: list[Step]) -> np.ndarray:
    return to_vector([step[1] for step in steps], [step[2] or 0 for step in steps])


def _event(run: list[Step], label: Label, track: int | None = None) -> Event:
    onset, offset = run[0][0] / LABEL_RATE, (run[-1][0] + 1) / LABEL_RATE
    moves = [next(same) for _, same in groupby(run, key=lambda step: step[1:])]
    if len(moves) == 1:
        _, azimuth, elevation, distance = run[0]
        return Event(onset, offset, label, azimuth, elevation, track=track, distance=distance)
    path = tuple((frame / LABEL_RATE, *place) for frame, *place in moves)
    return Event(onset, offset, label, track=track, trajectory=path)
