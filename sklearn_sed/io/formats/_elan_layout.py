"""Finding the time columns in an ELAN export that has no header.

A row is ``[tier] [participant] begin end [duration] label [description] [file] [path]``. Each time
is written in one to four forms: hh:mm:ss.ms, seconds, milliseconds and SMPTE time code.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .._cells import is_time, to_seconds
from .._grid import Row
from .._names import is_audio_name

TIME_CODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d")
_SAMPLED_ROWS = 60


class TimeColumns(NamedTuple):
    first: int  # the number of names before them
    n_forms: int
    n_times: int  # 3 with the duration, otherwise 2

    @property
    def label(self) -> int:
        return self.first + self.n_forms * self.n_times


_CANDIDATES = [
    TimeColumns(first, n_forms, n_times)
    for n_forms in (4, 3, 2, 1)
    for n_times in (3, 2)
    for first in (0, 1, 2)
]


def is_any_time(cell: str) -> bool:
    return is_time(cell) or bool(TIME_CODE.fullmatch(cell))


def is_file(cell: str) -> bool:
    return cell.lower().endswith(".eaf") or is_audio_name(cell)


def find_time_columns(rows: list[Row]) -> TimeColumns | None:
    """Return the layout that explains the most columns of the first rows, if any fits."""
    # A stray line is reported with its row later, and must not make the file another format.
    sample = [row for row in rows[:_SAMPLED_ROWS] if len(row.cells) > 1]
    if not sample or any(is_audio_name(row.cells[0]) for row in sample):
        return None
    fitting = (
        layout
        for layout in _CANDIDATES
        if all(_fits(row, layout) for row in sample) and _has_plausible_names(sample, layout)
    )
    return next(fitting, None)


def _fits(row: Row, layout: TimeColumns) -> bool:
    """Whether the forms of each time agree, and the duration is the end minus the begin."""
    cells = [row.get(i) for i in range(layout.first, layout.label)]
    if not all(map(is_any_time, cells)):
        return False
    label, following = row.get(layout.label), row.get(layout.label + 1)
    if layout.n_times == 2 and following and not is_file(following) and is_any_time(label):
        return False  # a duration that doesn't add up must not pass for the label
    times = []
    for start in range(0, len(cells), layout.n_forms):
        forms = [to_seconds(c, "time") for c in cells[start : start + layout.n_forms] if is_time(c)]
        if not forms:
            return layout.n_forms == 1 and not any(map(is_time, cells))  # only time code
        if any(min(abs(t - forms[0]), abs(t / 1000 - forms[0])) > 0.002 for t in forms[1:]):
            return False
        times.append(forms[0])
    # With thousands separators, 3,250 to 4,100 lasts 850.
    length = times[1] - times[0]
    return all(abs(length - d) < 0.011 or abs(1000 * length - d) < 1e-6 for d in times[2:])


def _has_plausible_names(rows: list[Row], layout: TimeColumns) -> bool:
    """Tell a tier, participant or label that is a number from a time."""
    names = {tuple(row.cells[: layout.first]) for row in rows}
    numbers = {cell for cells in names for cell in cells if is_any_time(cell)}
    if not all(cell.isdecimal() and len(cell) <= 3 for cell in numbers):
        return False
    if numbers and len(names) > len({cells[0] for cells in names}):
        return False  # a tier has one participant
    # ELAN writes a duration of one second as 1.0, so after decimal times a bare 1 is the label.
    has_decimals = not any(c.isdecimal() for row in rows for c in row.cells[layout.first :][:2])
    is_label = all(len(r.cells) == layout.label and r.cells[-1].isdecimal() for r in rows)
    return not (layout[1:] == (1, 3) and has_decimals and is_label)
