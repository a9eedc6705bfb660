"""Finding out which column holds what."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from ..exceptions import InputError
from ._cells import is_absent, is_time
from ._grid import Row

# Names in lower case, without units, spaces and punctuation.
_NAMES = {
    "onset": "onset onsettime start starttime begin begintime eventonset tstart",
    "offset": "offset offsettime end endtime stop stoptime eventoffset tend",
    "duration": "duration length",
    "filename": "filename beginfile file audiofile audiofilename soundfile soundfiles filepath "
    "path beginpath recording audio wav",
    "azimuth": "azimuth azi az",
    "elevation": "elevation ele el",
    "score": "score confidence probability",
    "track": "track",
    "peak_score": "peakscore",
    "low_frequency": "lowfrequency",
    "high_frequency": "highfrequency",
    "distance": "distance",
    "row_type": "rowtype",
    "trajectory": "trajectory",
    "selection": "selection",
    "file_offset": "fileoffset",
    "begin_path": "beginpath",
    "end_file": "endfile",
}
_LABEL_NAMES = (
    "eventlabel soundeventrecording",
    "label",
    "annotation class classname species speciescode commonname event sound category calltype tag",
)
_RAVEN_EXTRAS = re.compile(r"view|channel|(begin|end|beg)(path|date.*|clocktime|hour|filesamp)")
_UNIT = re.compile(
    r"\s*[(\[\uff08](.*)[)\]\uff09]$|[ _](s|secs?|seconds|ms|msec|milliseconds|min|deg)$"
)
_SECONDS_IN = {
    **dict.fromkeys(["", "s", "sec", "secs", "seconds", "mm:ss", "hh:mm:ss", "h:mm:ss"], 1.0),
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "minutes"], 60.0),
}


@dataclass
class Columns:
    """Column numbers by role, and the header if there is one."""

    roles: dict[str, int]
    header: list[str] = field(default_factory=list)
    units: dict[str, float] = field(default_factory=dict)
    width: int | None = None  # a row with more cells has a stray separator

    def named(self, name: str) -> int | None:
        wanted = [i for i, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        alike = [i for i, cell in enumerate(self.header) if _key(cell) == _key(name) != ""]
        return next(iter(wanted + alike), None)


def find_header(rows: list[Row]) -> int | None:
    """Return the index of the row that names an onset, and an offset or a duration."""
    for index, row in enumerate(rows[:60]):
        if matching(row, "onset") and (matching(row, "offset") or matching(row, "duration")):
            return index
        if _time_pair(row) is not None:
            break
    return None


def matching(header: Row, role: str) -> list[int]:
    """Return the columns named for a role, the most telling name first."""
    keys = [_key(cell) for cell in header.cells]
    return [i for name in _NAMES[role].split() for i, key in enumerate(keys) if key == name]


def from_header(header: Row, body: list[Row], label_column: str | None) -> Columns:
    columns = Columns({}, header.cells, width=len(header.cells))
    for role in _NAMES:
        found = matching(header, role)
        if len(found) > 1 and role in ("onset", "offset"):
            raise InputError(f"{_listed(header, found)} could each be the {role}. Rename one.")
        if found:
            columns.roles[role] = found[0]
    if "offset" in columns.roles:
        columns.roles.pop("duration", None)
    # Alone, "elevation" is the site's height; and a track or score in words isn't ours.
    if "azimuth" not in columns.roles:
        columns.roles.pop("elevation", None)
    for role in ("score", "track", "distance"):
        cells = (row.get(columns.roles.get(role)) for row in body)
        if not all(is_absent(cell) or is_time(cell) for cell in cells):
            del columns.roles[role]
    for role in columns.roles.keys() & {"onset", "offset", "duration", "file_offset"}:
        columns.units[role] = _seconds_per_unit(header.cells[columns.roles[role]])

    label = (
        _label_column(header, body, columns)
        if label_column is None
        else columns.named(label_column)
    )
    if label is not None:
        columns.roles["label"] = label
    elif label_column is not None:
        raise InputError(f"there is no column {label_column!r} among {header.cells}.")
    return columns


def from_first_row(rows: list[Row], format: str | None) -> Columns | None:
    """Lay out a file without a header: Audacity, TUT or Sonic Visualiser."""
    sample = next((row for row in rows if _time_pair(row) is not None), None)
    if sample is None:
        is_file_list = bool(rows) and all(is_audio_name(row.cells[0]) for row in rows)
        # Split at the wrong separator, an event's row can pass for one long file name.
        parts = (part for row in rows for cell in row.cells for part in re.split("[,;\t]", cell))
        is_file_list &= not any(map(is_time, parts))
        return Columns({"filename": 0, "onset": 2, "offset": 3}) if is_file_list else None
    first = _time_pair(sample) or 0
    if format == "sonic_visualiser":
        # A region layer exports a value between the start and the duration.
        has_value = len(sample.cells) == 4 and is_time(sample.cells[2])
        roles = {"onset": 0, "duration": 1 + has_value, "label": 2 + has_value}
        return Columns(roles, width=3 + has_value)
    roles = {"onset": first, "offset": first + 1, "label": first + 2}
    if first == 0:
        return Columns(roles, width=3)
    if not (is_audio_name(sample.cells[0]) or sample.get(first + 2)):
        return None
    # TUT rows may end in the source type and the recording's identifier.
    return Columns({"filename": 0, **roles}, width=7 if first == 2 else 4)


def is_audio_name(cell: str) -> bool:
    from .._audio import AUDIO_SUFFIXES

    return PurePath(cell).suffix.lower() in AUDIO_SUFFIXES


def _time_pair(row: Row) -> int | None:
    """Return where two times stand side by side: first, after a file, or after file and scene."""
    if row.cells[0] == "\\":  # Audacity's frequency range
        return None
    return next((i for i in range(3) if is_time(row.get(i)) and is_time(row.get(i + 1))), None)


def _label_column(header: Row, body: list[Row], columns: Columns) -> int | None:
    keys = [_key(cell) for cell in header.cells]
    filled = [i for i in range(len(keys)) if any(row.get(i) for row in body)]
    tiers = [[i for i, key in enumerate(keys) if key in names.split()] for names in _LABEL_NAMES]
    tiers[-1] = [i for i in tiers[-1] if i in filled] or tiers[-1][:1]
    others = [
        i
        for i in filled
        if not matching(Row(0, [header.cells[i]]), "filename")
        and i not in columns.roles.values()
        and keys[i] not in ("index", "duration")
        and not _RAVEN_EXTRAS.fullmatch(keys[i])
        and not _UNIT.search(header.cells[i])  # a measurement
        and header.cells[i]
    ]
    words = [i for i in others if not all(is_time(row.get(i) or "0") for row in body)]
    # A lone column of numbers is a label only where the user had to add it by hand.
    candidates = next(filter(None, [*tiers, words]), others if "selection" in columns.roles else [])
    if len(candidates) > 1:
        raise InputError(
            f"{_listed(header, candidates)} could each be the label. Choose with label_column."
        )
    return candidates[0] if candidates else None


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", name[:200].lower()))


def _seconds_per_unit(name: str) -> float:
    match = _UNIT.search(name.lower())
    unit = (match[1] or match[2] or "").strip() if match else ""
    if unit not in _SECONDS_IN:
        raise InputError(f"the column {name!r} has an unknown unit. Give times in seconds.")
    return _SECONDS_IN[unit]


def _listed(header: Row, columns: list[int]) -> str:
    return "the columns " + " and ".join(repr(header.cells[i]) for i in columns)
