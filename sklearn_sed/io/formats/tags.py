"""Which classes occur in each recording, without times: DESED's weak labels, or a species list."""

from __future__ import annotations

import re

from ..._utils import spelled
from ...exceptions import AnnotationError, InputError
from .._cells import is_absent, is_time, unescape
from .._columns import filename_column, listed
from .._event_rows import no_table, without_titles
from .._grid import Row, TextFile, at_row
from .._header import LABEL_NAMES, keys, matching, named
from .._names import is_audio_name
from .._table import AnnotationTable, ReadOptions, TableEntry

_LISTS = "eventlabels labels tags classes specieslist primarylabel secondarylabels"
_TIME_NAME = re.compile("time|onset|offset|start|begin|end$|stop")
_OTHER_NUMBERS = re.compile(
    "lat(itude)?|lon(g|gitude)?|fold|duration|length|rating|year|.*id|target|site|samplerate"
)


def recognizes(source: TextFile) -> bool:
    return source.shows(lambda rows: _is_bare_list(rows) or _has_no_times(rows))


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = source.rows(lambda rows: _is_bare_list(rows) or _find_header(rows) is not None)
    if (index := _find_header(rows)) is None:
        if not _is_bare_list(rows):
            raise no_table(source)
        entries = [_entry(row, row.cells[0], row.cells[1:]) for row in without_titles(rows)]
        return AnnotationTable(entries, names_files=True, is_timed=False)
    header = rows[index]
    body = [row for row in rows[index + 1 :] if row.cells != header.cells]
    with at_row(source.path, header):
        files = filename_column(header, body)
        chosen = options.chosen(header.cells)
        if chosen is None and (ticked := _ticked(header, body, files)):
            return AnnotationTable(ticked, header.cells, names_files=True, is_timed=False)
        columns = _tag_columns(header, files) if chosen is None else [chosen]
    entries = []
    for row in body:
        # A list in the last column may go without quotes.
        more = row.cells[len(header.cells) :]
        if not row.get(files) or (more and len(header.cells) - 1 not in columns):
            raise AnnotationError(
                f"{source.path}, row {row.number}: expected a recording and its classes, got "
                f"{row.cells!r:.200}. Put quotes around a list that contains the separator."
            )
        entries.append(_entry(row, row.get(files), [*map(row.get, columns), *more]))
    return AnnotationTable(entries, header.cells, names_files=True, is_timed=False)


def _entry(row: Row, filename: str, lists: list[str]) -> TableEntry:
    parts = (part for cell in lists for part in re.split("[,;|]", cell))
    tags = [unescape(part.strip()).strip("[]'\" ") for part in parts]
    found = tuple(tag for tag in tags if not is_absent(tag) and tag not in ("nocall", "-"))
    return TableEntry(row, unescape(filename), tags=found)


def _ticked(header: Row, body: list[Row], files: int | None) -> list[TableEntry]:
    """Read a table with a column for each class and 1 or 0 in it; return nothing for another."""
    classes = [i for i in range(len(header.cells)) if i != files]
    is_ticked = all(row.get(i) in ("0", "1", "") for row in body for i in classes)
    if not is_ticked or named(header, " ".join([_LISTS, *LABEL_NAMES])):
        return []
    tags = [tuple(header.cells[i] for i in classes if row.get(i) == "1") for row in body]
    return [
        TableEntry(row, unescape(row.get(files)), tags=found)
        for row, found in zip(body, tags, strict=True)
    ]


def _find_header(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows[:20]):
        if any(map(is_audio_name, row.cells)):
            return index - 1 if index and len(rows[index - 1].cells) > 1 else None
        if len(row.cells) > 1 and matching(row, "filename"):
            return index
    return None


def _tag_columns(header: Row, files: int | None) -> list[int]:
    found = named(header, _LISTS) or named(header, " ".join(LABEL_NAMES))
    found = [i for i in found or range(len(header.cells)) if i != files]
    if len(found) > 1 and not named(header, _LISTS):
        raise InputError(
            f"{listed(header, found)} could each hold the classes. Choose with "
            f"{spelled('label_column')}."
        )
    return found


def _has_no_times(rows: list[Row]) -> bool:
    """Whether a table names classes, and has no column that may be a time by another name."""
    if (index := _find_header(rows)) is None:
        return False
    header, body = rows[index], rows[index + 1 :]
    labels = named(header, " ".join([_LISTS, *LABEL_NAMES]))
    numbers = [
        name
        for i, name in enumerate(keys(header))
        if i not in labels
        and not _OTHER_NUMBERS.fullmatch(name)
        and any(is_time(row.get(i)) for row in body)
    ]
    return bool(labels) and len(numbers) < 2 and not any(map(_TIME_NAME.search, numbers))


def _is_bare_list(rows: list[Row]) -> bool:
    body = without_titles(rows, 1)
    has_words = any(len(row.cells) > 1 for row in body)
    return has_words and all(
        is_audio_name(row.cells[0]) and not any(map(is_time, row.cells)) for row in body
    )
