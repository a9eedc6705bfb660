"""A text file as rows of cells."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._utils import MAX_TABLE_BYTES, MAX_TABLE_CELLS, MAX_TABLE_COLUMNS, PathLike
from ..exceptions import AnnotationError, InputError, MissingFileError

_SEPARATORS = ("\t", ";", ",", "|", " ")
_PROBED_LINES = 60
_END = "\0"  # a last row that no text holds; an open quotation swallows it
_RULER = re.compile(r"[-=`]{3,}|")  # under a header, or around a pasted table
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*"(?=[ ]*(?:\t|$))', re.MULTILINE)


class Row(NamedTuple):
    """A row that isn't empty: its number as a spreadsheet shows it, and its trimmed cells."""

    number: int
    cells: list[str]

    def get(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.cells) else self.cells[column]


class NoTableError(AnnotationError):
    """The file isn't an annotation at all, as opposed to a faulty one."""


@contextmanager
def at_row(path: PathLike, row: Row) -> Iterator[None]:
    """Add the file and row to errors."""
    try:
        yield
    except InputError as error:
        raise AnnotationError(f"{path}, row {row.number}: {error}") from None


def read_rows(
    path: PathLike, is_table: Callable[[list[Row]], bool] = lambda rows: False
) -> list[Row]:
    """Split a file at the first separator under which `is_table` accepts its opening rows.

    If none is accepted, the one that gives the most cells is used, for the caller's error.
    """
    text = read_text(path)
    opening = "\n".join(text.lstrip().split("\n", _PROBED_LINES)[:_PROBED_LINES])
    present = [separator for separator in _SEPARATORS if separator in opening]
    for separator in present:
        # Without quoting, since the probe may end inside a quoted cell.
        if is_table(_split(opening.replace('"', ""), separator, path)):
            return _split(text, separator, path)
    return _split(text, max(_SEPARATORS[:3], key=opening.count), path)


def read_text(path: PathLike) -> str:
    if not os.path.isfile(path):
        raise MissingFileError(f"{path} is not a file. Check the path.")
    if os.path.getsize(path) > MAX_TABLE_BYTES:
        raise AnnotationError(
            f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB. Split it."
        )
    advice = "Save it as UTF-8 text; in a spreadsheet, choose 'CSV UTF-8'."
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object[: error.start].count(b"\n") + 1
        raise AnnotationError(f"{path}, row {row}: the file is not UTF-8 text. {advice}") from None
    if "\0" in text:
        row = text.partition("\0")[0].count("\n") + 1
        raise AnnotationError(f"{path}, row {row}: the file holds a NUL character. {advice}")
    return unicodedata.normalize("NFC", text)


def _split(text: str, separator: str, path: PathLike) -> list[Row]:
    if not text.strip():
        return []
    lines = text.split("\n")
    width = 1 + max(line.count(separator) for line in lines)
    if separator == " " and width > MAX_TABLE_COLUMNS:
        return []  # prose
    if width > MAX_TABLE_COLUMNS or text.count(separator) + len(lines) > MAX_TABLE_CELLS:
        raise AnnotationError(
            f"{path} has {len(lines)} rows of up to {width} columns; the limits are "
            f"{MAX_TABLE_COLUMNS} columns and {MAX_TABLE_CELLS:,} cells."
        )
    is_quoted = separator != "\t" or _has_only_whole_quotes(text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 9))  # a cell may hold a long path
    records = csv.reader(
        io.StringIO(f"{text}\n{_END}"),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    rows = []
    swallowed_row = re.compile(rf"\n.*\d{re.escape(separator)}")
    for number, values in enumerate(records, start=1):
        if values == [_END]:
            break
        if values and values[-1].endswith(_END):
            raise AnnotationError(f"{path}, row {number}: a quotation mark is never closed.")
        cells = [value.strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if any("\n" in cell and swallowed_row.search(cell) for cell in cells):
            raise AnnotationError(
                f"{path}, row {number}: a stray quotation mark joins this row with later ones."
            )
        if cells and not all(map(_RULER.fullmatch, cells)):
            rows.append(Row(number, cells))
    return rows


def _has_only_whole_quotes(text: str) -> bool:
    """Spreadsheets quote whole cells. Audacity and Raven write a label's quotes as they are."""
    position = 0
    for opening in re.finditer(r'(?:^|\t) *(")', text, re.MULTILINE):
        if opening.start(1) >= position:
            cell = _WELL_QUOTED.match(text, opening.start(1))
            if cell is None or re.search(r"\n.*\t", cell[0]):
                return False
            position = cell.end()
    return True
