"""ELAN's tab-delimited exports: a row for each annotation, or a column for each tier."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .._cells import is_time, to_seconds
from .._event_rows import has_header, no_table, split_header
from .._grid import Row, TextFile
from .._header import named
from .._names import is_audio_name
from .._table import AnnotationTable, ReadOptions
from .._tiers import Cells, tier_entries

_BEGIN = "begintimessmsec begintimehhmmssms begintime"  # " - msec" counts as a unit
_END = "endtimessmsec endtimehhmmssms endtime"
_TIME_COLUMN = re.compile(r"(begin time|end time|duration) - ", re.IGNORECASE)
_FILE = "file filepath"


class _Layout(NamedTuple):
    """After the tier and participant come begin, end and perhaps duration, each in some forms."""

    first: int
    n_forms: int
    n_times: int


def recognizes(source: TextFile) -> bool:
    return _has_tier_columns(source) or source.shows(lambda rows: _layout(rows) is not None)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = list(_by_column(source) if _has_tier_columns(source) else _by_row(source))
    times = [cells[role] for _, cells in rows for role in ("onset", "offset")]
    # ELAN gives seconds three decimals, so whole numbers throughout are milliseconds.
    is_msec = all(map(str.isdecimal, times)) and any(len(time) > 2 for time in times)
    units = dict.fromkeys(["onset", "offset"], 1e-3 if is_msec else 1.0)
    entries = tier_entries(source, rows, options, units=units)
    return AnnotationTable(entries, names_files=any(entry.filename for entry in entries))


def _has_tier_columns(source: TextFile) -> bool:
    return bool(_TIME_COLUMN.search(source.text[:10_000])) and has_header(source, _BEGIN, _END)


def _by_column(source: TextFile) -> Iterator[Cells]:
    header, body = split_header(source, _BEGIN, _END)
    onset, offset, files = named(header, _BEGIN)[0], named(header, _END)[0], named(header, _FILE)
    tiers = [i for i, name in enumerate(header.cells) if not _TIME_COLUMN.match(name)]
    for row in body:
        cells = {"onset": row.get(onset), "offset": row.get(offset)}
        cells |= _recording([row.get(i) for i in files])
        filled = [i for i in tiers if row.get(i) and i not in files]
        for i in filled:
            yield row, {**cells, "label": row.get(i), "tier": header.cells[i]}
        if not filled:
            yield row, {**cells, "label": "", "tier": ""}


def _by_row(source: TextFile) -> Iterator[Cells]:
    rows = _annotations(source.rows(lambda rows: _layout(rows) is not None))
    if (layout := _layout(rows)) is None:
        raise no_table(source)
    first, n_forms, n_times = layout
    label = first + n_forms * n_times
    for row in rows:
        cells = {"onset": row.get(first), "offset": row.get(first + n_forms), "tier": row.cells[0]}
        yield row, {**cells, "label": row.get(label), **_recording(row.cells[label + 1 :])}


def _recording(cells: list[str]) -> dict[str, str]:
    """An export of several files names each row's ELAN file, which is named after its audio."""
    names = [cell for cell in cells if cell.lower().endswith(".eaf") or is_audio_name(cell)]
    return {"filename": re.sub(r"(?i)\.eaf$", "", names[0])} if names else {}


def _annotations(rows: list[Row]) -> list[Row]:
    """Leave out the lines above, which name the linked media."""
    titles = takewhile(lambda row: len(row.cells) < 3 or row.cells[0].startswith("#"), rows)
    return rows[len(list(titles)) :]


def _layout(rows: list[Row]) -> _Layout | None:
    sample = _annotations(rows)[:20]
    if not sample or any(is_time(row.cells[0]) or is_audio_name(row.cells[0]) for row in sample):
        return None
    layouts = [_Layout(i, n, times) for n in (3, 2, 1) for times in (3, 2) for i in (2, 1)]
    # A name and two times are a TUT row, unless an empty participant stands between them.
    if any(row.get(1) for row in sample):
        layouts = [layout for layout in layouts if layout.n_forms * layout.n_times > 2]
    return next((lay for lay in layouts if all(_fits(row, lay) for row in sample)), None)


def _fits(row: Row, layout: _Layout) -> bool:
    first, n_forms, n_times = layout
    cells = [row.get(first + i) for i in range(n_forms * n_times)]
    if is_time(row.get(first - 1)) or not all(map(is_time, cells)):
        return False
    rest = row.cells[first + len(cells) :]
    if len(rest) > 1 and is_time(rest[0]) and not _recording(rest):
        return False  # a time that doesn't add up must not pass for the label
    values = [to_seconds(cell, "time") for cell in cells]
    for start in range(0, len(values), n_forms):
        time, *others = values[start : start + n_forms]
        if any(min(abs(other - time), abs(other / 1000 - time)) > 0.002 for other in others):
            return False
    onset, offset, *duration = values[::n_forms]
    return all(abs(offset - onset - length) < 0.011 for length in duration)
