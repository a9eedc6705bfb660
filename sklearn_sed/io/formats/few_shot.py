"""The tables of DCASE's few-shot task: a column for each class, with POS, NEG or UNK in it."""

from __future__ import annotations

from dataclasses import replace

from ...exceptions import InputError
from .._cells import check_one_decimal_mark
from .._class_columns import CLASS_NAMES
from .._columns import unlabelled_columns
from .._event_rows import cells_of, no_table, split_header, to_entry
from .._grid import Row, TextFile, at_row
from .._header import LABEL_NAMES, find_header, matching, named
from .._table import AnnotationTable, ReadOptions, TableEntry

_MARKS = ("POS", "NEG", "UNK")
_QUERY = "Q"  # the column of a class that has no name


def recognizes(source: TextFile) -> bool:
    def has_marks(rows: list[Row]) -> bool:
        index = find_header(rows)
        return index is not None and bool(_marked_columns(rows[index], rows[index + 1 :]))

    return source.shows(has_marks)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    header, body = split_header(source)
    if not (marked := _marked_columns(header, body)):
        raise no_table(source)
    with at_row(source.path, header):
        columns = unlabelled_columns(header, body, options)
        chosen = options.chosen(header.cells)
    # A class that is called Track or Score is still a class.
    columns.roles = {role: i for role, i in columns.roles.items() if i not in marked}
    labels = [i for i in named(header, " ".join(LABEL_NAMES)) if i not in marked]
    if chosen in marked:
        marked = [chosen]
    elif chosen is not None:
        labels = [chosen]
    times = [columns.roles[role] for role in columns.roles.keys() & {"onset", "offset"}]
    check_one_decimal_mark(source.path, ((row, row.get(i)) for row in body for i in times))
    entries = []
    for row in body:
        with at_row(source.path, row):
            cells = cells_of(row, columns)
            for column in marked:
                label = row.get(labels[0]) if labels and len(marked) == 1 else header.cells[column]
                if label == _QUERY and options.default_label is not None:
                    label = ""
                entry = to_entry(row, {**cells, "label": label}, options, columns.units)
                entries.append(_marked(entry, row.get(column)))
    return AnnotationTable(entries, header.cells, "filename" in columns.roles)


def _marked_columns(header: Row, body: list[Row]) -> list[int]:
    """Return the class columns, which hold POS, NEG or UNK; [] for any other kind of table.

    In a column that is called label, POS and NEG are classes; and a bird's sex may be UNK.
    """
    labels = named(header, " ".join(LABEL_NAMES))
    times = [*matching(header, "onset")[:1], *matching(header, "offset", "duration")[:1]]
    marks_only = [i for i in range(len(header.cells)) if {r.get(i) for r in body} <= set(_MARKS)]
    if len(marks_only) > 1:  # one of several classes may be called Sound or Event
        labels = [i for i in labels if i not in marks_only or i not in named(header, CLASS_NAMES)]
    filled = {
        i: [cell for row in body if (cell := row.get(i))]
        for i in range(len(header.cells))
        if i not in labels + times
    }
    if any(row.get(i) for row in body for i in labels):
        return [i for i, cells in filled.items() if "POS" in cells and set(cells) <= set(_MARKS)]
    marks = {i: [c.upper() for c in cells if c.upper() in _MARKS] for i, cells in filled.items()}
    most = [cells for i, cells in marks.items() if 2 * len(cells) > len(filled[i])]
    is_decided = any(set(cells) != {"UNK"} for cells in most)
    is_marked = is_decided or (most and named(header, "audiofilename"))
    return [i for i, cells in marks.items() if cells] if is_marked else []


def _marked(entry: TableEntry, mark: str) -> TableEntry:
    if mark.upper() == "POS" or entry.event is None:
        return entry
    span = (entry.event.onset, entry.event.offset, entry.event.label)
    if mark.upper() == "NEG":
        return replace(entry, event=None, absent=span)
    if mark.upper() in ("UNK", ""):
        return replace(entry, event=None, unsure=span)
    raise InputError(f"expected POS, NEG or UNK, got {mark!r:.60}.")
