"""Which classes occur in each recording, without times: DESED's weak labels, or a species list."""

from __future__ import annotations

import re
import warnings

from ..._utils import spelled
from ...exceptions import AnnotationError, InputError
from .._cells import is_absent, is_time, split_labels, unescape
from .._class_columns import binary_columns, has_label_column, is_binary, is_present
from .._columns import filename_column, listed
from .._event_rows import no_table, without_titles
from .._grid import Row, TextFile, at_row
from .._header import LABEL_NAMES, METADATA, keys, matching, named
from .._names import is_audio_name
from .._table import AnnotationTable, ReadOptions, TableEntry

_LIST_HEADERS = "eventlabels labels tags classes specieslist primarylabel secondarylabels"
_TIME_NAME = re.compile("time|onset|offset|start|begin|end$|stop")
_NON_TIME_HEADERS = re.compile(
    "lat(itude)?|lon(g|gitude)?|fold|duration|length|rating|year|.*id|target|site|samplerate"
)


def recognizes(source: TextFile) -> bool:
    return source.shows(lambda rows: _is_bare_list(rows) or _has_no_times(rows))


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = source.rows(lambda rows: _is_bare_list(rows, True) or _find_header(rows) is not None)
    if (index := _find_header(rows)) is None:
        if not _is_bare_list(rows, True):
            raise no_table(source)
        entries = [_entry(row, row.cells[0], row.cells[1:]) for row in without_titles(rows)]
        return _table(source, entries, [])
    header = rows[index]
    body = [row for row in rows[index + 1 :] if row.cells != header.cells]
    with at_row(source.path, header):
        files = filename_column(header, body)
        chosen = options.chosen(header.cells)
        classes = _class_columns(header, body, files, chosen)
        columns = classes or (_tag_columns(header, files) if chosen is None else [chosen])
    if classes:
        names = {i: unescape(header.cells[i]) for i in classes}
        entries = [_binary_entry(source, row, row.get(files), names) for row in body]
        return AnnotationTable(entries, header.cells, names_files=True, is_timed=False)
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
    return _table(source, entries, header.cells)


def _entry(row: Row, filename: str, lists: list[str]) -> TableEntry:
    # A list in brackets that was saved without quotes is spread over several cells.
    is_spread = any(cell.count("[") != cell.count("]") for cell in lists)
    cells = [",".join(lists)] if is_spread else lists
    tags = tuple(tag for cell in cells for tag in split_labels(cell))
    return TableEntry(row, unescape(filename), tags=tags)


def _binary_entry(source: TextFile, row: Row, filename: str, classes: dict[int, str]) -> TableEntry:
    with at_row(source.path, row):
        if not filename:
            raise InputError("the recording's name is missing.")
        found = {name: is_present(row.get(i) or "0", name) for i, name in classes.items()}
        if unknown := [name for name, presence in found.items() if presence is None]:
            raise InputError(f"{unknown[0]!r} is unknown. Enter 1 or 0, or remove the row.")
    tags = tuple(name for name, presence in found.items() if presence)
    return TableEntry(row, unescape(filename), tags=tags)


def _table(source: TextFile, entries: list[TableEntry], header: list[str]) -> AnnotationTable:
    tags = {tag for entry in entries for tag in entry.tags}
    if doubtful := sorted(str(t) for t in tags if is_absent(str(t)) or t in ("nocall", "-")):
        warnings.warn(
            f"{source.path}: {doubtful[0]!r} is read as a class. If it means that a recording has "
            "no class, leave the cell empty.",
            stacklevel=2,
        )
    return AnnotationTable(entries, header, names_files=True, is_timed=False)


def _class_columns(
    header: Row, body: list[Row], files: int | None, chosen: int | None
) -> list[int]:
    """Return the columns of 1 and 0, if the table has one for each class."""
    names = keys(header)
    others = [i for i, name in enumerate(header.cells) if name and i != files]
    binary = binary_columns(body, others)
    others = [i for i in others if any(row.get(i) for row in body)]
    if named(header, _LIST_HEADERS) or has_label_column(header, body, binary):
        return []
    if chosen is not None:
        return [chosen] if chosen in binary else []
    # Accept a column that is mostly 1 and 0, so that a bad cell is reported with its row.
    mostly = [i for i in others if 2 * sum(is_binary(row.get(i)) for row in body) > len(body)]
    classes = sorted({*binary, *mostly})
    if not all(i in classes or METADATA.fullmatch(names[i]) for i in others):
        return []
    # A column of metadata may hold only 1 by chance. With 0 too, it is a class of that name.
    return [i for i in classes if _is_class(names[i], [row.get(i) for row in body])]


def _is_class(name: str, cells: list[str]) -> bool:
    is_metadata = METADATA.fullmatch(name) and len(cells) > 1 and "0" not in cells
    return name not in ("fold", "split") and not is_metadata


def _find_header(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows[:20]):
        if any(map(is_audio_name, row.cells)):
            return index - 1 if index and len(rows[index - 1].cells) > 1 else None
        if len(row.cells) > 1 and matching(row, "filename"):
            return index
    return None


def _tag_columns(header: Row, files: int | None) -> list[int]:
    found = named(header, _LIST_HEADERS) or named(header, " ".join(LABEL_NAMES))
    found = [i for i in found or range(len(header.cells)) if i != files]
    if len(found) > 1 and not named(header, _LIST_HEADERS):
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
    labels = named(header, " ".join([_LIST_HEADERS, *LABEL_NAMES]))
    numbers = [
        name
        for i, name in enumerate(keys(header))
        if i not in labels
        and not _NON_TIME_HEADERS.fullmatch(name)
        and any(is_time(row.get(i)) for row in body)
    ]
    return bool(labels) and len(numbers) < 2 and not any(map(_TIME_NAME.search, numbers))


def _is_bare_list(rows: list[Row], numbers_are_classes: bool = False) -> bool:
    """Whether each row is a file name and its classes, with no header."""
    body = without_titles(rows, 1)
    cells = [cell for row in body for cell in row.cells[1:]]
    has_times = any(
        is_time(c) and not (numbers_are_classes and c.lstrip("-").isdecimal()) for c in cells
    )
    return bool(cells) and not has_times and all(is_audio_name(row.cells[0]) for row in body)
