"""A text file as rows of cells."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from .._utils import MAX_TABLE_CELLS, MAX_TABLE_COLUMNS, PathLike
from ..exceptions import AnnotationError, InputError
from ._text import read_text

_SEPARATORS = ("\t", ";", ",", "|", " ")
_PROBED_LINES = 60
_PROBED_CHARACTERS = 20_000  # of each line
_END = "\0"  # appended as a last row; it ends up inside a cell if a quotation is never closed
_RULER = re.compile(r"[-=`]{3,}|")  # under a header, or around a pasted table
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*"(?=[ ]*(?:\t|$))', re.MULTILINE)


class Row(NamedTuple):
    """A row that isn't empty: its number as a spreadsheet shows it, and its trimmed cells."""

    number: int
    cells: list[str]

    def get(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.cells) else self.cells[column]


class NoTableError(AnnotationError):
    """The file holds no annotations at all, as opposed to damaged ones."""


@contextmanager
def at_row(path: PathLike, row: Row) -> Iterator[None]:
    """Add the file and row to errors."""
    try:
        yield
    except NoTableError:
        raise
    except InputError as error:
        raise AnnotationError(f"{path}, row {row.number}: {error}") from None


class TextFile:
    """A text file whose separator isn't known yet."""

    def __init__(self, path: PathLike) -> None:
        self.path = path

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @property
    def is_empty(self) -> bool:
        return not re.search(r"[^\s,;]", self.text[:_PROBED_CHARACTERS]) and not self.rows()

    @property
    def is_json(self) -> bool:
        return bool(re.match(r'\s*(\[\s*)?\{\s*"', self.text))

    def shows(self, is_table: Callable[[list[Row]], bool]) -> bool:
        """Whether `is_table` accepts the first rows, split at any one of the separators."""
        return not self.is_json and any(map(is_table, self._probes.values()))

    def rows(self, is_table: Callable[[list[Row]], bool] = lambda rows: False) -> list[Row]:
        """Split the file at the first separator under which `is_table` accepts the first rows.

        If none is accepted, the most frequent one is used.
        """
        accepted = (separator for separator, rows in self._probes.items() if is_table(rows))
        return _split(self.text, next(accepted, self._commonest), self.path)

    def opening(self) -> list[Row]:
        """Return the first rows at the most frequent separator, for an error to show."""
        return self._probes[self._commonest]

    def cells(self) -> set[str]:
        """Return the text split at every separator, for a file that couldn't be parsed."""
        text = vars(self).get("text", "")
        return {cell.strip() for cell in re.split('[\t\n;,|"]', text)}

    @cached_property
    def _head(self) -> str:
        lines = self.text.lstrip("\n").split("\n", _PROBED_LINES)[:_PROBED_LINES]
        return "\n".join(line[:_PROBED_CHARACTERS] for line in lines)

    @cached_property
    def _commonest(self) -> str:
        return max(_SEPARATORS[:3], key=self._head.count)

    @cached_property
    def _probes(self) -> dict[str, list[Row]]:
        # Without quoting, since the probe may end inside a quoted cell.
        lines = self._head.replace('"', "").split("\n")
        return {
            separator: _cleaned(enumerate((_cut(line, separator) for line in lines), start=1))
            for separator in _SEPARATORS
            if separator in self._head or separator == self._commonest
        }


def read_rows(path: PathLike, is_table: Callable[[list[Row]], bool] = lambda r: False) -> list[Row]:
    """Return the rows of a file, as :meth:`TextFile.rows` does."""
    return TextFile(path).rows(is_table)


def _cut(line: str, separator: str) -> list[str]:
    if separator != "\t" and re.match(r"[\d.,:]+\t", line):
        return line.split("\t", 2)  # a label track: commas and spaces belong to the label
    return line.split(None if separator == " " else separator, MAX_TABLE_COLUMNS)


def _cleaned(records: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = []
    for number, values in records:
        cells = [value.strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not all(map(_RULER.fullmatch, cells)):
            rows.append(Row(number, cells))
    return rows


def _split(text: str, separator: str, path: PathLike) -> list[Row]:
    if not text.strip():
        return []
    lines = text.split("\n")
    width = 1 + max(line.count(separator) for line in lines)
    if separator == " " and width > MAX_TABLE_COLUMNS:
        return []  # prose
    # Label Studio keeps all of a recording's events in one quoted cell.
    if width > MAX_TABLE_COLUMNS and '"' in text:
        width = 1 + max(line.count(separator) for line in re.sub('"[^"]*"', "", text).split("\n"))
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
    return _cleaned(_checked(records, separator, path))


def _checked(
    records: Iterable[list[str]], separator: str, path: PathLike
) -> Iterator[tuple[int, list[str]]]:
    row_inside_cell = re.compile(rf"\n.*\d{re.escape(separator)}")
    for number, values in enumerate(records, start=1):
        if values == [_END]:
            return
        if values and values[-1].endswith(_END):
            raise AnnotationError(f"{path}, row {number}: a quotation mark is never closed.")
        if any("\n" in cell and row_inside_cell.search(cell) for cell in values):
            raise AnnotationError(
                f"{path}, row {number}: a stray quotation mark joins this row with later ones."
            )
        yield number, values


def _has_only_whole_quotes(text: str) -> bool:
    """Whether quotes enclose whole cells, as spreadsheets write them.

    If not, they are part of a label: Audacity and Raven do no quoting.
    """
    position = 0
    for opening in re.finditer(r'(?:^|\t) *(")', text, re.MULTILINE):
        if opening.start(1) >= position:
            cell = _WELL_QUOTED.match(text, opening.start(1))
            if cell is None or re.search(r"\n.*\t", cell[0]):
                return False
            position = cell.end()
    return True
