"""ELAN's tab-delimited and CSV exports: a row for each annotation, or a column for each tier."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from statistics import median
from urllib.parse import unquote

from ...exceptions import AnnotationError
from .._cells import is_time, to_seconds
from .._event_rows import no_table, with_unique_names
from .._grid import Row, TextFile
from .._header import find_column, key, named
from .._names import base_name
from .._table import AnnotationTable, ReadOptions
from .._tiers import Cells, tier_entries
from ._elan_layout import TIME_CODE, TimeColumns, find_time_columns, is_any_time, is_file

_TIME_COLUMN = re.compile(r"(begin time|end time|duration)\s+-\s+(.+)", re.IGNORECASE)
_ROLES = {"begintime": "onset", "endtime": "offset", "duration": "duration"}
_UNITS = {"ss.msec": 1.0, "hh:mm:ss.ms": 1.0, "msec": 1e-3}  # in order of preference
_DESCRIPTIONS = "description cvdescription entrydescription"
_MEDIA = re.compile(r"#(.+?) -- offset: ")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EAF = re.compile(r"\.eaf$", re.IGNORECASE)


def recognizes(source: TextFile) -> bool:
    return source.shows(lambda rows: _find_header(rows) is not None or _is_distinctive(rows))


def accepts(source: TextFile) -> bool:
    return source.shows(_is_export)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = source.rows(_is_export)
    if (header := _find_header(rows)) is not None:
        below = (row for row in rows if row.number > header.number and row.cells != header.cells)
        body = [row for row in below if _file_of_marker(row) is None]
        columns, units = _named_times(source, header)
        file_columns = _file_columns(header, body)
        tiers = _tier_columns(header, body, file_columns, options)
        annotations = list(_by_column(header, body, columns, tiers))
    elif (layout := find_time_columns(body := _annotations(rows))) is not None:
        annotations = list(_by_row(body, layout))
        file_columns = list(range(layout.label + 1, max(len(row.cells) for row in body)))
        if TIME_CODE.fullmatch(body[0].get(layout.first)):
            raise _only_time_code(source, body[0])
        units = dict.fromkeys(["onset", "offset"], _unit(source, body, layout))
    else:
        raise no_table(source)

    above, paths = _files_named_above(rows), {}
    for row, cells in annotations:
        if files := list(filter(is_file, map(row.get, file_columns))) or above.get(row.number):
            # An ELAN file is named after its audio. Its path comes after its name.
            name = base_name(files[0]) if files[0].startswith("file:") else files[0]
            cells["filename"], paths[row.number] = _EAF.sub("", name), _EAF.sub("", files[-1])
    entries = tier_entries(source, annotations, options, units=units)
    entries = [replace(entry, full_path=paths.get(entry.row.number)) for entry in entries]
    return AnnotationTable(with_unique_names(entries), names_files=bool(paths))


def _unit(source: TextFile, body: list[Row], layout: TimeColumns) -> float:
    """Return the unit of each time's first form, which no header names."""
    if layout.n_forms > 1 and is_time(body[0].get(layout.first + 1)):
        return 1.0  # milliseconds come after the other forms
    pairs = {row.number: _edges(row, layout) for row in body}
    times = [time for pair in pairs.values() for time in pair]
    # ELAN always gives seconds a decimal, so bare numbers throughout are milliseconds.
    if all(map(str.isdecimal, times)):
        return 1e-3 if any(len(time) > 2 for time in times) else 1.0
    # Another program may have written milliseconds as 1500.0 or 1,500.
    if all(_is_whole(time) or _THOUSANDS.fullmatch(time) for time in times):
        whole = {
            number: [to_seconds(time, "time") for time in pair]
            for number, pair in pairs.items()
            if all(map(_is_whole, pair))
        }
        number = max(whole, key=lambda number: whole[number][1], default=0)
        if whole and whole[number][1] >= 100 and median(b - a for a, b in whole.values()) > 10:
            raise AnnotationError(
                f"{source.path}, row {number}: {' to '.join(pairs[number])} could be seconds or "
                "milliseconds. Export the times as hh:mm:ss.ms, or add a header row that names "
                "the columns onset_ms, offset_ms and label; for seconds, onset and offset."
            )
    return 1.0


def _edges(row: Row, layout: TimeColumns) -> tuple[str, str]:
    return row.get(layout.first), row.get(layout.first + layout.n_forms)


def _is_whole(cell: str) -> bool:
    return is_time(cell) and ":" not in cell and to_seconds(cell, "time").is_integer()


def _is_export(rows: list[Row]) -> bool:
    return _find_header(rows) is not None or find_time_columns(_annotations(rows)) is not None


def _is_distinctive(rows: list[Row]) -> bool:
    """Whether rows without a header are ELAN's, and not a label track or a TUT list."""
    body = _annotations(rows)
    if (layout := find_time_columns(body)) is None:
        return False
    if any(map(_file_of_marker, rows)) or any(_EAF.search(row.cells[-1]) for row in body):
        return True
    if is_time(body[0].cells[0]):  # without names, only further times tell it from a label track
        has_words = not any(is_time(row.get(layout.label)) for row in body)
        return has_words and layout.label - layout.first > 2 and len(body[0].cells) > layout.label
    if layout.label - layout.first > 2 or not any(row.get(1) for row in body):
        return True
    # A name and two times are also a TUT row. Those have seconds, and these milliseconds.
    times = [row.cells[layout.first : layout.label] for row in body]
    if not all(len(pair) == 2 and all(map(_is_whole, pair)) for pair in times):
        return False
    values = [[to_seconds(cell, "time") for cell in pair] for pair in times]
    return max(end for _, end in values) >= 1000 and median(b - a for a, b in values) >= 100


def _file_of_marker(row: Row) -> str | None:
    """Return the file in a line that names the ELAN file or the media of the rows below it."""
    text = row.cells[0].strip('"')
    if media := _MEDIA.match(text):
        return unquote(media[1])
    return text.removeprefix("#") if len(row.cells) == 1 and _EAF.search(text) else None


def _annotations(rows: list[Row]) -> list[Row]:
    """Leave out titles, and the lines that name files. A tier's name may begin with # too."""

    def is_title(row: Row) -> bool:
        is_comment = row.cells[0].startswith("#") and not any(map(is_any_time, row.cells))
        return (
            len(row.cells) < 2 or (len(row.cells) == 2 and not is_time(row.cells[0])) or is_comment
        )

    return list(dropwhile(is_title, (row for row in rows if _file_of_marker(row) is None)))


def _files_named_above(rows: list[Row]) -> dict[int, list[str]]:
    """Return, by row number, the files that an export of several names above each block of rows."""
    found: dict[int, list[str]] = {}
    markers: list[str] = []
    files: list[str] = []
    n_blocks, last_marker = 0, -1
    for row in rows:
        if (name := _file_of_marker(row)) is None:
            found[row.number] = files
            continue
        is_next_file = _EAF.search(name) and markers and base_name(markers[-1]) != base_name(name)
        if row.number != last_marker + 1 or is_next_file:
            markers, n_blocks = [], n_blocks + 1
        markers.append(name)
        files = list(filter(_EAF.search, markers)) or list(filter(is_file, markers))[:1]
        last_marker = row.number
    # The export of a single file names only its media, and is paired by its file name.
    return found if n_blocks > 1 or any(map(_EAF.search, markers)) else {}


def _find_header(rows: list[Row]) -> Row | None:
    return next((row for row in rows[:60] if len(_time_columns(row)) > 1), None)


def _time_columns(header: Row) -> dict[str, dict[str, int]]:
    """Return the columns by role and by form, such as ``{"onset": {"msec": 0}}``."""
    found: dict[str, dict[str, int]] = {}
    for i, cell in enumerate(header.cells):
        if match := _TIME_COLUMN.fullmatch(cell):
            found.setdefault(_ROLES[key(match[1])], {})[match[2].lower()] = i
    return found


def _named_times(source: TextFile, header: Row) -> tuple[dict[str, int], dict[str, float]]:
    """Return the column and the unit of the onset, and of the offset or else the duration."""
    found = _time_columns(header)
    if "onset" not in found:
        raise AnnotationError(f"{source.path} has no Begin Time column. Export it with one.")
    columns, units = {}, {}
    for role in ("onset", "offset" if "offset" in found else "duration"):
        if (form := next((form for form in _UNITS if form in found[role]), None)) is None:
            raise _only_time_code(source, header)
        columns[role], units[role] = found[role][form], _UNITS[form]
    return columns, units


def _only_time_code(source: TextFile, row: Row) -> AnnotationError:
    return AnnotationError(
        f"{source.path}, row {row.number}: the times are only in video frames (SMPTE), which are "
        "too coarse. Export them as ss.msec."
    )


def _file_columns(header: Row, body: list[Row]) -> list[int]:
    """An export of several files ends in File and File Path. A tier may be called File too."""
    columns = named(header, "file filepath")
    return [i for i in columns if all(is_file(cell) for row in body if (cell := row.get(i)))]


def _tier_columns(
    header: Row, body: list[Row], files: list[int], options: ReadOptions
) -> list[int]:
    tiers = [i for i, name in enumerate(header.cells) if not _TIME_COLUMN.fullmatch(name)]
    tiers = [i for i in tiers if i not in files]
    # ELAN puts the files last, so columns after them were added in a spreadsheet.
    tiers = [i for i in tiers if i < min(files, default=0)] or tiers
    # Unlike a tier of the same name, the vocabulary's description never stands alone in a row.
    chosen = find_column(header.cells, options.label_column or "")
    descriptions = [i for i in named(header, _DESCRIPTIONS) if i != chosen]
    others = [i for i in tiers if i not in descriptions]
    described = (row for row in body if any(map(row.get, descriptions)))
    return others if all(any(map(row.get, others)) for row in described) else tiers


def _by_column(
    header: Row, body: list[Row], times: dict[str, int], tiers: list[int]
) -> Iterator[Cells]:
    for row in body:
        cells = {role: row.get(i) for role, i in times.items()}
        filled = [i for i in tiers if row.get(i)]
        for i in filled:
            yield row, {**cells, "label": row.get(i), "tier": header.cells[i]}
        if not filled:  # an annotation without text, whose tier is known only if there is one
            tier = header.cells[tiers[0]] if len(tiers) == 1 else ""
            yield row, {**cells, "label": "", "tier": tier}


def _by_row(body: list[Row], layout: TimeColumns) -> Iterator[Cells]:
    for row in body:
        onset, offset = _edges(row, layout)
        cells = {
            "onset": onset,
            "offset": offset,
            "label": row.get(layout.label),
            "tier": row.cells[0] if layout.first else "",
        }
        yield row, cells
