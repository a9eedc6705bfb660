"""Assigning a role, such as onset or label, to each column of a table."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from .._utils import spelled
from ..exceptions import InputError
from ._cells import is_absent, is_time
from ._grid import Row
from ._header import (
    LABEL_NAMES,
    LENGTH,
    NAMES,
    PROBED_ROWS,
    UNIT,
    UNITS,
    key,
    keys,
    matching,
    scale_of,
    unit_of,
)
from ._names import is_audio_name
from ._table import ReadOptions

NEVER_LABELS = re.compile(
    r"index|duration|selection|view|channel|fileoffset|endfile|clocktime|detectedwith"
    r"|(begin|end|beg)(path|date.*|clocktime|hour|filesamp)"
)
_ALWAYS_LABELS = ("eventlabel", "label", "annotation")  # even if they hold file names


@dataclass
class Columns:
    """Column numbers by role, and the header if there is one."""

    roles: dict[str, int]
    header: list[str] = field(default_factory=list)
    units: dict[str, float] = field(default_factory=dict)
    width: int | None = None  # a row with more cells has a stray separator


def from_header(header: Row, body: list[Row], options: ReadOptions) -> Columns:
    """Give roles to all the columns of a table of events."""
    columns = unlabelled_columns(header, body, options)
    if "row_type" in columns.roles:  # we wrote this table, so label_column is for other files
        options = replace(options, needs_label_column=False)
    label = options.chosen(header.cells)
    if label is None:
        label = _label_column(header, body, columns)
    if label is not None:
        columns.roles["label"] = label
    return columns


def unlabelled_columns(header: Row, body: list[Row], options: ReadOptions) -> Columns:
    """Give roles to all columns but the label's."""
    roles = {}
    for role in NAMES:
        found = matching(header, role)
        if len(found) > 1 and role in ("onset", "offset"):
            raise InputError(f"{listed(header, found)} could each be the {role}. Rename one.")
        if found and role != "filename":
            roles[role] = found[0]
    if (filename := filename_column(header, body)) is not None:
        roles["filename"] = filename
    if "offset" in roles:
        roles.pop("duration", None)
    # Without an azimuth, "elevation" is the height of the site.
    if "azimuth" not in roles:
        roles.pop("elevation", None)
    # Alone, a name such as Max Freq may be the frequency of the peak.
    band = roles.keys() & {"low_frequency", "high_frequency"}
    if len(band) == 1 and not key(header.cells[roles[min(band)]]).startswith(("low", "high")):
        del roles[min(band)]
    # Ignore optional columns that hold text or have an unknown unit.
    for role in roles.keys() & {"score", "track", "distance", "low_frequency", "high_frequency"}:
        cells = (row.get(roles[role]).removeprefix("\u2212") for row in body)
        is_other_unit = role in UNITS and unit_of(header.cells[roles[role]]) not in UNITS[role]
        if is_other_unit or not all(is_absent(cell) or is_time(cell) for cell in cells):
            del roles[role]
    units = {role: scale_of(header.cells[roles[role]], role) for role in roles.keys() & UNITS}
    if "distance" in roles and not unit_of(header.cells[roles["distance"]]):
        units["distance"] = LENGTH[options.distance_unit or "m"]
    return Columns(roles, header.cells, units, len(header.cells))


def filename_column(header: Row, body: list[Row]) -> int | None:
    """Return the column of file names, found by its header or else by its content."""
    by_name = matching(header, "filename")
    filled = [i for i in by_name if not all(is_absent(row.get(i)) for row in body)]
    if filled:
        return filled[0]
    by_content = _audio_columns(header, body)
    if len(by_content) > 1:
        raise InputError(
            f"{listed(header, by_content)} could each be the recording. Rename one to filename."
        )
    if by_content:
        return by_content[0]
    # Keep a column with empty cells, so that they are reported. Ignore one that is all None or NA.
    return next((i for i in by_name if not body or not all(row.get(i) for row in body)), None)


def listed(header: Row, columns: list[int]) -> str:
    return "the columns " + " and ".join(repr(header.cells[i]) for i in columns)


def _audio_columns(header: Row, body: list[Row]) -> list[int]:
    sample = body[:PROBED_ROWS]
    return [
        i
        for i, name in enumerate(keys(header))
        if name not in _ALWAYS_LABELS
        and not NEVER_LABELS.fullmatch(name)
        and 2 * sum(is_audio_name(row.get(i)) for row in sample) > len(sample)
    ]


def _label_column(header: Row, body: list[Row], columns: Columns) -> int | None:
    names = keys(header)
    files = {*_audio_columns(header, body), *matching(header, "filename")}
    filled = {i for row in body for i, cell in enumerate(row.cells) if cell} - files
    if "commonname" in names:  # BirdNET names each species twice
        filled -= {i for i, name in enumerate(names) if name == "speciescode"}
    by_priority = [
        [i for i, name in enumerate(names) if name in group.split() and i not in files]
        for group in LABEL_NAMES
    ]
    by_priority[-1] = [i for i in by_priority[-1] if i in filled] or by_priority[-1][:1]
    others = [
        i
        for i, cell in enumerate(header.cells)
        if cell
        and i in filled
        and i not in columns.roles.values()
        and not NEVER_LABELS.fullmatch(names[i])
        and not UNIT.search(cell)  # a measurement
    ]
    words = [i for i in others if not all(is_time(row.get(i) or "0") for row in body)]
    # Any other column of numbers is the label only in Raven, where users add the label column.
    candidates = next(filter(None, [*by_priority, words]), others if "selection" in names else [])
    if len(candidates) > 1:
        raise InputError(
            f"{listed(header, candidates)} could each be the label. Choose with "
            f"{spelled('label_column')}."
        )
    return candidates[0] if candidates else None
