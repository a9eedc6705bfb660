"""Finding out which column holds what."""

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
    keys,
    matching,
    scale_of,
    unit_of,
)
from ._names import is_audio_name
from ._table import Reading

_NEVER_LABELS = re.compile(
    r"index|duration|selection|view|channel|fileoffset|endfile"
    r"|(begin|end|beg)(path|date.*|clocktime|hour|filesamp)"
)
_ALWAYS_LABELS = ("eventlabel", "label", "annotation")  # whatever their cells look like


@dataclass
class Columns:
    """Column numbers by role, and the header if there is one."""

    roles: dict[str, int]
    header: list[str] = field(default_factory=list)
    units: dict[str, float] = field(default_factory=dict)
    width: int | None = None  # a row with more cells has a stray separator


def from_header(header: Row, body: list[Row], reading: Reading) -> Columns:
    """Give roles to all the columns of a table of events."""
    columns = unlabelled_columns(header, body, reading)
    if "row_type" in columns.roles:  # our own table, beside those that label_column is for
        reading = replace(reading, needs_label_column=False)
    label = reading.chosen(header.cells)
    if label is None:
        label = _label_column(header, body, columns)
    if label is not None:
        columns.roles["label"] = label
    return columns


def unlabelled_columns(header: Row, body: list[Row], reading: Reading) -> Columns:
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
    # Alone, "elevation" is the site's height; and a track or score in words isn't ours.
    if "azimuth" not in roles:
        roles.pop("elevation", None)
    for role in roles.keys() & {"score", "track", "distance", "low_frequency", "high_frequency"}:
        cells = (row.get(roles[role]).removeprefix("\u2212") for row in body)
        is_foreign = role in UNITS and unit_of(header.cells[roles[role]]) not in UNITS[role]
        if is_foreign or not all(is_absent(cell) or is_time(cell) for cell in cells):
            del roles[role]
    units = {role: scale_of(header.cells[roles[role]], role) for role in roles.keys() & UNITS}
    if "distance" in roles and not unit_of(header.cells[roles["distance"]]):
        units["distance"] = LENGTH[reading.distance_unit or "m"]
    return Columns(roles, header.cells, units, len(header.cells))


def filename_column(header: Row, body: list[Row]) -> int | None:
    """Return the column that is named for recordings, or else the one that is full of them."""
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
    # An empty column is a slip, but one that says None throughout was left out on purpose.
    return next((i for i in by_name if not body or not all(row.get(i) for row in body)), None)


def listed(header: Row, columns: list[int]) -> str:
    return "the columns " + " and ".join(repr(header.cells[i]) for i in columns)


def _audio_columns(header: Row, body: list[Row]) -> list[int]:
    sample = body[:PROBED_ROWS]
    return [
        i
        for i, name in enumerate(keys(header))
        if name not in _ALWAYS_LABELS
        and not _NEVER_LABELS.fullmatch(name)
        and 2 * sum(is_audio_name(row.get(i)) for row in sample) > len(sample)
    ]


def _label_column(header: Row, body: list[Row], columns: Columns) -> int | None:
    names = keys(header)
    files = {*_audio_columns(header, body), *matching(header, "filename")}
    filled = {i for row in body for i, cell in enumerate(row.cells) if cell} - files
    if "commonname" in names:  # BirdNET names each species twice
        filled -= {i for i, name in enumerate(names) if name == "speciescode"}
    tiers = [
        [i for i, name in enumerate(names) if name in tier.split() and i not in files]
        for tier in LABEL_NAMES
    ]
    tiers[-1] = [i for i in tiers[-1] if i in filled] or tiers[-1][:1]
    others = [
        i
        for i, cell in enumerate(header.cells)
        if cell
        and i in filled
        and i not in columns.roles.values()
        and not _NEVER_LABELS.fullmatch(names[i])
        and not UNIT.search(cell)  # a measurement
    ]
    words = [i for i in others if not all(is_time(row.get(i) or "0") for row in body)]
    # A lone column of numbers is a label only where the user had to add it by hand, in Raven.
    candidates = next(filter(None, [*tiers, words]), others if "selection" in names else [])
    if len(candidates) > 1:
        raise InputError(
            f"{listed(header, candidates)} could each be the label. Choose with "
            f"{spelled('label_column')}."
        )
    return candidates[0] if candidates else None
