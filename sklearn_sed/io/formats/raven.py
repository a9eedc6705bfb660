"""Raven's selection tables, which BirdNET writes too."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ..._core import Event
from ...exceptions import AnnotationError, InputError
from .._cells import to_seconds, unescape
from .._event_rows import field_cells, has_header, read_headed, used_fields, with_unique_names
from .._grid import TextFile, at_row
from .._header import NAMES, find_column, scale_of
from .._names import base_name, same_file
from .._table import (
    UNKNOWN_TOP,
    AnnotationTable,
    EventsByName,
    ReadOptions,
    Rows,
    TableEntry,
    WriteOptions,
)

_HEADER = (
    "Selection,View,Channel,Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Annotation"
)
_BAND = ("low_frequency", "high_frequency")


def recognizes(source: TextFile) -> bool:
    ends = f"{NAMES['offset']} {NAMES['duration']}"
    return has_header(source, "selection fileoffset", NAMES["onset"], ends)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    table = read_headed(source, options)
    entries = _with_paths(_without_repeats(table), table.header)
    if (column := find_column(table.header, "File Offset")) is not None:
        return replace(table, entries=_within_files(source, entries, table, column))
    ends = {_last_file(entry, table.header) or entry.filename or "" for entry in entries}
    if len({entry.filename for entry in entries}) > 1 or len(set(map(base_name, ends))) > 1:
        raise AnnotationError(
            f"{source.path} spans several files, but its times run through all of them. In Raven, "
            "add the measurement 'File Offset (s)' and save the table again."
        )
    return replace(table, entries=entries)


def write(table: EventsByName, options: WriteOptions) -> Rows:
    columns = dict(options.columns)
    channel_of = columns.pop("Channel", lambda name, event: 1)  # it is one of Raven's own columns
    options = replace(options, columns=columns)
    left_out = _BAND if None in table else (*_BAND, "trajectory")
    extras = [name for name in used_fields(table, options.fields) if name not in left_out]
    # Raven opens the audio that Begin Path names, while Begin File is a bare name.
    has_folders = any(name != base_name(name) for name in table if name)
    is_path = has_folders and "Begin Path" not in options.columns
    files = [] if None in table else ["Begin Path" if is_path else "Begin File", "File Offset (s)"]
    rows: Rows = [[*_HEADER.split(","), *files, *map(str.capitalize, extras), *options.columns]]
    start = 0.0
    for name, events in table.items():
        for event in events:
            low, high = event.low_frequency or 0.0, event.high_frequency
            top = max(low, float(options.max_frequency)) if high is None else high
            box = [start + event.onset, start + event.offset, low, top]
            place = [] if name is None else [name, event.onset]
            more = [*field_cells(event, extras), *options.extra_cells(name, event)]
            channel = channel_of(name or "", event)
            rows.append([len(rows), "Spectrogram 1", channel, *box, event.label, *place, *more])
        start += options.durations[name] if options.durations else 0
    return rows


def _without_repeats(table: AnnotationTable) -> list[TableEntry]:
    """Keep a selection once, however many views list it."""
    column = find_column(table.header, "Selection")
    unique: dict[Hashable, TableEntry] = {}
    for entry in table.entries:
        event, row = entry.event, entry.row
        if event and (event.low_frequency, event.high_frequency) == (0, UNKNOWN_TOP):
            entry = replace(entry, event=replace(event, low_frequency=None, high_frequency=None))
        times = event and (event.onset, event.offset, event.label)
        unique.setdefault((row.get(column) or row.number, entry.filename, times), entry)
    return list(unique.values())


def _with_paths(entries: list[TableEntry], header: list[str]) -> list[TableEntry]:
    column = find_column(header, "Begin Path")
    if column is None:
        return entries
    return with_unique_names(
        [replace(e, full_path=unescape(e.row.get(column)) or None) for e in entries]
    )


def _last_file(entry: TableEntry, header: list[str]) -> str:
    """Return the file in which a selection ends, or "" if it begins in the same one."""
    last = entry.row.get(find_column(header, "End Path"))
    last = unescape(last or entry.row.get(find_column(header, "End File")))
    first = entry.full_path or entry.filename
    return "" if not last or first is None or same_file(last, first) else last


def _within_files(
    source: TextFile, entries: list[TableEntry], table: AnnotationTable, column: int
) -> list[TableEntry]:
    """Time each selection from the start of its file, and split those that cross files."""
    timed, firsts = [], {}
    for entry in entries:
        if entry.event:
            with at_row(source.path, entry.row):
                unit = scale_of(table.header[column], "onset")
                start = entry.event.onset - to_seconds(entry.row.get(column), "File Offset", unit)
            timed.append((entry, entry.event, start))
            firsts[entry.filename] = (entry, start)
    if not table.names_files and any(start > 0.01 for _, _, start in timed):
        raise AnnotationError(
            f"{source.path} spans several files, but doesn't name them. In Raven, add the "
            "measurement 'Begin File' and save the table again."
        )
    can_cross = any(find_column(table.header, n) is not None for n in ("End Path", "End File"))
    result = [entry for entry in entries if not entry.event]
    for entry, event, start in timed:
        with at_row(source.path, entry.row):
            end = event.offset
            rest = []
            if can_cross and (last := _last_file(entry, table.header)):
                other, end = _next_file(last, event, list(firsts.values()))
                rest = [
                    replace(other, row=entry.row, event=_shifted(event, end, end, event.offset))
                ]
            result += [replace(entry, event=_shifted(event, start, event.onset, end)), *rest]
    return result


def _next_file(
    name: str, event: Event, firsts: list[tuple[TableEntry, float]]
) -> tuple[TableEntry, float]:
    for entry, start in firsts:
        is_inside = event.onset <= start <= event.offset
        if is_inside and same_file(name, entry.full_path or entry.filename or ""):
            return entry, start
    raise InputError(
        f"the selection runs on into {name}, and the table doesn't say where that file begins. "
        "Split the selection at the boundary."
    )


def _shifted(event: Event, start: float, onset: float, offset: float) -> Event:
    if start == 0:
        return replace(event, onset=onset, offset=offset)
    return replace(event, onset=round(onset - start, 9), offset=round(offset - start, 9))
