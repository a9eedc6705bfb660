"""Writing annotation files."""

from __future__ import annotations

import csv
import io
import math
import os
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from .._core import FIELDS, Event, Events, Label, to_events
from .._utils import PathLike, atomic_path, check_choice
from ..exceptions import AnnotationError, InputError
from ._cells import escape
from ._dcase import DCASE_FORMATS, frame_rows
from ._read import FORMATS

TABLE_FORMATS = ("csv", "tsv", "desed", "raven", "tut")
_BY_SUFFIX = {".selections.txt": "raven", ".csv": "csv", ".tsv": "tsv", ".ann": "tut"}
_COMMA_FORMATS = ("csv", "sonic_visualiser", "dcase_2019", *DCASE_FORMATS)
_RAVEN_HEADER = (
    "Selection,View,Channel,Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Annotation"
)
Rows = list[list[Any]]
ExtraColumns = Mapping[str, Callable[[Any, Event], Any]]


def write_events(
    events: Any,
    path: PathLike,
    format: str | None = None,
    *,
    classes: Sequence[Label] | None = None,
    max_frequency: float = 22_050.0,
) -> None:
    """Write the events of one recording, replacing the file only once it is complete.

    Parameters
    ----------
    events : Events, or what converts to it
    path : path
    format : str, optional
        ``"csv"``, ``"tsv"``, ``"raven"``, ``"audacity"``, ``"tut"``, ``"sonic_visualiser"``,
        ``"dcase_2019"``, ``"dcase_polar"`` or ``"dcase_cartesian"``. By default from the name:
        ``.csv``, ``.tsv``, ``.ann``, ``.selections.txt`` for Raven, other ``.txt`` for Audacity.
    classes : list, optional
        For DCASE frame lists: a label's position in it is its class number.
    max_frequency : float, default=22050
        For Raven: the top of each selection's box, in Hz.
    """
    format = resolve_format(path, format, "audacity")
    check_choice(format, "format", FORMATS)
    events = to_events(events, str(path))
    if format in DCASE_FORMATS:
        rows = frame_rows(events, format, classes, str(path))
    elif format == "raven":
        rows = _raven_rows({None: events}, max_frequency, None, {})
    elif format in ("audacity", "tut"):
        rows = [[event.onset, event.offset, event.label] for event in events]
    elif format == "sonic_visualiser":
        rows = [[event.onset, round(event.duration, 9), event.label] for event in events]
    elif format == "dcase_2019":
        rows = [["sound_event_recording", "start_time", "end_time", "ele", "azi"]]
        rows += [[e.label, e.onset, e.offset, e.elevation, e.azimuth] for e in events]
    else:
        rows = [row[1:] for row in _plain_rows({None: events}, {})]
    write_rows(rows, path, format)


def write_event_table(
    table: Mapping[Any, Any],
    path: PathLike,
    format: str | None = None,
    *,
    durations: Mapping[Any, float] | None = None,
    columns: ExtraColumns | None = None,
    max_frequency: float = 22_050.0,
) -> None:
    """Write the events of many recordings, replacing the file only once it is complete.

    Parameters
    ----------
    table : dict of Events by file name
        A recording without events gets a row without times, except in Raven tables.
    path : path
    format : {"csv", "tsv", "raven", "tut"}, optional
        By default from the name, as in :func:`write_events`; other ``.txt`` is TSV.
    durations : dict of seconds by file name, optional
        For Raven, which needs them to place selections in a sequence of files.
    columns : dict of functions by column name, optional
        More columns, each filled with ``function(filename, event)``. TUT tables have no room
        for them.
    max_frequency : float, default=22050
        For Raven: the top of each selection's box, in Hz.
    """
    format = resolve_format(path, format, "tsv")
    check_choice(format, "format", TABLE_FORMATS)
    if not isinstance(table, Mapping):
        raise InputError("table must be {filename: events}, such as dict(zip(X, predictions)).")
    named = {str(name): to_events(events, str(name)) for name, events in table.items()}
    if format == "raven":
        lengths = None if durations is None else [durations[name] for name in table]
        rows = _raven_rows(named, max_frequency, lengths, columns or {})
    elif format == "tut":
        rows = [
            row[:4] for row in _plain_rows({n: Events(list(e)) for n, e in named.items()}, {})[1:]
        ]
    else:
        rows = _plain_rows(named, columns or {})
    write_rows(rows, path, format)


def resolve_format(path: PathLike, format: str | None, for_txt: str) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The events come first, then the path; got the path {path!r:.60}.")
    if format is not None:
        return format
    for suffix, name in {**_BY_SUFFIX, ".txt": for_txt}.items():
        if os.fspath(path).lower().endswith(suffix):
            return name
    raise InputError(f"Can't tell a format from the name {path}. Use .csv or .tsv, or set format.")


def _used_fields(table: Mapping[Any, Events]) -> list[str]:
    everything = [event for events in table.values() for event in events]
    return [name for name in FIELDS[3:] if any(getattr(e, name) is not None for e in everything)]


def _values(event: Event, names: Sequence[str]) -> list[Any]:
    values = [getattr(event, name) for name in names]
    return [
        "|".join(" ".join(map(repr, step)).replace("None", "nan") for step in value)
        if isinstance(value, tuple)
        else value
        for value in values
    ]


def _plain_rows(table: Mapping[Any, Events], columns: ExtraColumns) -> Rows:
    fields = [*FIELDS[:3], *_used_fields(table)]
    header = ["filename", "onset", "offset", "event_label", *fields[3:], *columns]
    is_typed = any(events.reviewed is not None or events.tags for events in table.values())
    blank = [None] * (len(header) - 4)
    rows: Rows = [[*header, "row_type"]]
    for name, events in table.items():
        own = [
            [*_values(event, fields), *(cell(name, event) for cell in columns.values()), "event"]
            for event in events
        ]
        for start, stop, *label in events.reviewed or ():
            end = None if math.isinf(stop) else stop
            own.append([start, end, label[0] if label else None, *blank, "reviewed"])
        if events.reviewed == ():
            own.append([None, None, None, *blank, "reviewed"])
        own += [[None, None, tag, *blank, "tag"] for tag in events.tags]
        if not own and name is not None:
            own.append([None, None, None, *blank, None])
        rows += [[name, *row] for row in own]
    return rows if is_typed else [row[:-1] for row in rows]


def _raven_rows(
    table: Mapping[Any, Events], top: float, durations: list[float] | None, columns: ExtraColumns
) -> Rows:
    extras = [name for name in _used_fields(table) if name != "trajectory" or None in table]
    file_columns = [] if None in table else ["Begin File", "File Offset (s)"]
    rows: Rows = [
        [*_RAVEN_HEADER.split(","), *file_columns, *map(str.capitalize, extras), *columns]
    ]
    start = 0.0
    for index, (name, events) in enumerate(table.items()):
        for event in events:
            box = [start + event.onset, start + event.offset, 0.0, float(top)]
            place = [] if name is None else [name, event.onset]
            rows.append(
                [len(rows), "Spectrogram 1", 1, *box, event.label, *place, *_values(event, extras)]
                + [cell(name, event) for cell in columns.values()]
            )
        start += durations[index] if durations else 0
    return rows


def write_rows(rows: Rows, path: PathLike, format: str = "csv") -> None:
    """Write cells so that spreadsheets take text as text. None is an empty cell."""
    cells = [[_text(value) for value in row] for row in rows]
    separator = "," if format in _COMMA_FORMATS else "\t"
    if format in ("raven", "audacity", "tut"):
        text = "".join("\t".join(map(_bare, row)) + "\n" for row in cells)
    else:
        # A spreadsheet may split at a semicolon or tab instead, and find a formula behind it.
        is_risky = any(mark in cell for row in cells for cell in row for mark in ";\t")
        buffer = io.StringIO()
        quoting: Any = csv.QUOTE_ALL if is_risky else csv.QUOTE_MINIMAL
        csv.writer(buffer, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(
            cells
        )
        text = buffer.getvalue()
    # Without the byte-order mark, Excel misreads a CSV file's accents.
    encoding = "utf-8-sig" if format == "csv" and not text.isascii() else "utf-8"
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode(encoding))


def _text(value: Any) -> str:
    if isinstance(value, float):  # every digit, and no exponent
        return f"{Decimal(repr(value)):f}"
    return "" if value is None else escape(value)


def _bare(cell: str) -> str:
    """These tools know no quoting; only a leading quotation mark needs it, to read back."""
    if "\t" in cell or "\n" in cell:
        raise AnnotationError(f"{cell!r} holds a tab or line break, which this format can't.")
    return '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell
