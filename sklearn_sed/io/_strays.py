"""Telling annotations from the other text files that lie beside recordings."""

from __future__ import annotations

import re

from ._cells import is_time
from ._grid import Row, TextFile
from ._header import LABEL_NAMES, find_header, matching, named
from ._names import NameIndex, is_audio_name
from ._table import AnnotationTable

_DATE_OR_HOUR = re.compile(r"\d+[-/.]\w+[-/.]\d+.*|\d\d?:\d\d(:\d\d)?")


def is_log(source: TextFile) -> bool:
    """Whether a file's rows start at dates or times of day, and it has no column of labels."""

    def has_log_rows(rows: list[Row]) -> bool:
        column, body = 0, rows
        if (index := find_header(rows)) is not None:
            if named(rows[index], " ".join(LABEL_NAMES)):
                return False
            column, body = matching(rows[index], "onset")[0], rows[index + 1 :]
        return bool(body) and all(_DATE_OR_HOUR.fullmatch(row.get(column)) for row in body)

    return source.shows(has_log_rows)


def is_about_other_things(table: AnnotationTable, index: NameIndex) -> bool:
    """Whether a parsed file that isn't named after a recording holds no labels for any."""
    labels = {str(entry.event.label) for entry in table.entries if entry.event}
    if not table.header and not labels:
        return True  # a list of files
    is_numbers = labels and all(is_time(label) and not label.isdigit() for label in labels)
    if is_numbers and not named(Row(0, table.header), " ".join(LABEL_NAMES)):
        return True  # measurements
    names = {entry.filename or "" for entry in table.entries}
    if not table.names_files or not names or any(map(index.candidates, names)):
        return False
    return not table.is_timed or not (table.header or any(map(is_audio_name, names)))


def mentions(source: TextFile, index: NameIndex) -> set[int]:
    """Return the recordings whose names are in a file that we couldn't read."""
    cells = {cell for cell in source.cells() if is_audio_name(cell) or not is_time(cell)}
    return {position for cell in cells for position in index.candidates(cell)}
