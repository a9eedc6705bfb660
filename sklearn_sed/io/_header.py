"""Column names, whatever their letter case, punctuation and unit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from ..exceptions import InputError
from ._cells import is_time
from ._grid import Row

# The column names for each role, in order of priority and normalized by `key`.
NAMES = {
    "onset": "onset onsettime start starttime begin begintime eventonset tstart",
    "offset": "offset offsettime end endtime stop stoptime eventoffset tend",
    "duration": "duration length",
    "filename": "filename beginfile file audiofile audiofilename soundfile soundfiles filepath "
    "path beginpath recording audio wav fname infile wavfile wavfilename soundfilename audiopath "
    "notatedpath recordingname recordingfile recordingid clipname clipid clip fileid annotpath",
    "azimuth": "azimuth azi az",
    "elevation": "elevation ele el",
    "distance": "distance dist",
    "score": "score confidence probability",
    "peak_score": "peakscore",
    "low_frequency": "lowfrequency lowfreq lowf freqlow freqmin frequencymin minfreq minfrequency "
    "fmin minf",
    "high_frequency": "highfrequency highfreq highf freqhigh freqmax frequencymax maxfreq "
    "maxfrequency fmax maxf",
    "track": "track",
    "trajectory": "trajectory",
    "row_type": "rowtype",
}
# Groups of names for the label column, in order of priority.
LABEL_NAMES = (
    "eventlabel soundeventrecording",
    "label",
    "annotation class classname species speciescode commonname event sound category calltype tag",
)
# Columns that describe a recording or its annotation, and never hold or name a class.
METADATA = re.compile(
    "(site|location|station|plot|recorder|device|deployment|annotator|observer|user)(id|name)?"
    "|notes?|comments?|remarks?|description|transcript(ion)?|title|url|date|time|datetime|timestamp"
    "|year|month|day|lat(itude)?|lon(g|gitude)?|split|fold|id|unnamed0"
)
UNIT = re.compile(
    r"\s*[(\[\uff08](.*)[)\]\uff09]$"
    r"|[ _](s|secs?|seconds|ms|msec|milliseconds|deg|k?hz|c?m"
    r"|(?<!freq.)(?<!frequency.)(?<!^f.)min)$"  # in freq_min, it means minimum
)
_TIME = {
    **dict.fromkeys(["", "s", "sec", "secs", "seconds", "mm:ss", "hh:mm:ss", "h:mm:ss"], 1.0),
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "minutes"], 60.0),
}
_FREQUENCY = {"": 1.0, "hz": 1.0, "khz": 1e3}
LENGTH = {"": 1.0, "m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01}
UNITS = {
    **dict.fromkeys(["onset", "offset", "duration"], _TIME),
    **dict.fromkeys(["low_frequency", "high_frequency"], _FREQUENCY),
    "distance": LENGTH,
}
PROBED_ROWS = 60


@lru_cache(4096)
def key(name: str) -> str:
    """Return a name in lower case, without its unit, spaces and punctuation."""
    return re.sub(r"[\W_]", "", UNIT.sub("", name[:200].lower()))


def keys(row: Row) -> list[str]:
    return [key(cell[:200]) for cell in row.cells]


def find_column(names: Sequence[str], wanted: str) -> int | None:
    same = [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    alike = [i for i, name in enumerate(names) if key(name) == key(wanted) != ""]
    return next(iter(same + alike), None)


def named(header: Row, names: str) -> list[int]:
    """Return the columns that have one of some names, in the order of the names."""
    present = keys(header)
    return [
        i for name in names.split() if name in present for i, k in enumerate(present) if k == name
    ]


def matching(header: Row, *roles: str) -> list[int]:
    return named(header, " ".join(NAMES[role] for role in roles))


def find_header(rows: list[Row], *required: str) -> int | None:
    """Return the index of the row that has one of each set of names, if no data come first.

    By default, the row names an onset, and an offset or a duration.
    """
    required = required or (NAMES["onset"], f"{NAMES['offset']} {NAMES['duration']}")
    for index, row in enumerate(rows[:PROBED_ROWS]):
        if time_pair(row) is not None:
            break
        if all(named(row, names) for names in required):
            return index
    return None


def time_pair(row: Row) -> int | None:
    """Return the index of two adjacent times, which may follow a file name and a scene."""
    if row.cells[0] == "\\":  # Audacity's frequency range
        return None
    return next((i for i in range(3) if is_time(row.get(i)) and is_time(row.get(i + 1))), None)


def unit_of(name: str) -> str:
    match = UNIT.search(name[:200].lower())
    return (match[1] or match[2] or "").strip() if match else ""


def scale_of(name: str, role: str) -> float:
    """Return a column's unit in seconds, Hz or metres."""
    if unit_of(name) not in UNITS[role]:
        usual = list(UNITS[role])[1]
        raise InputError(f"the column {name!r} has an unknown unit. Give its values in {usual}.")
    return UNITS[role][unit_of(name)]
