"""Numbers, times and text in single cells."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._utils import PathLike
from ..exceptions import AnnotationError, InputError
from ._grid import Row, at_row

_DECIMAL = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_GROUPED = re.compile(r"[-+]?\d{1,3}([., '\u00a0\u202f])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FORMULA = re.compile(r"'*[=+\-@]")
_BRACKETS = re.compile(r"^\[([^\[\]]*)\]$")
_LIST_ITEM = re.compile(r"""\s*(?:'([^']*)'\s*|"([^"]*)"\s*|([^,;|]*))(?:[,;|]|$)""")
_ABSENT = frozenset(["", "na", "n/a", "nan", "none", "null"])


def is_absent(cell: str) -> bool:
    """Whether a numeric cell is empty or a missing value, such as NA. Never use it on a label."""
    return cell.lower() in _ABSENT


def is_time(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (_DECIMAL, _GROUPED, _CLOCK))


def is_number_row(row: Row) -> bool:
    """Whether a row is four or more numbers, as in DCASE's frame lists."""
    return len(row.cells) > 3 and all(map(is_time, row.cells))


def to_number(cell: str, name: str, unit: float = 1.0) -> float:
    text = cell.replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not _DECIMAL.fullmatch(text):
        raise InputError(f"{name} must be a number, got {cell!r:.60}.")
    number = float(text.replace(",", "."))
    return number if unit == 1 else round(number * unit, 9)


def to_seconds(cell: str, name: str, unit: float = 1.0) -> float:
    """Read a number of `unit` seconds, or ``[h:]mm:ss[.f]``."""
    if clock := _CLOCK.fullmatch(cell):
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        return round(60 * minutes + to_number(clock[3], name), 9)
    if not is_time(cell):
        raise InputError(f"{name} must be seconds or mm:ss, got {cell!r:.60}.")
    return to_number(cell, name, unit)


def check_one_decimal_mark(path: PathLike, cells: Iterable[tuple[Row, str]]) -> None:
    """Refuse numbers that mix decimal marks: next to 12.5, the value 1,234 may be 1.234 or 1234."""
    marked = [(row, cell) for row, cell in cells if "," in cell or "." in cell]
    certain = {
        "," if cell.rfind(",") > cell.rfind(".") else "."
        for _, cell in marked
        if not _THOUSANDS_OR_DECIMAL.fullmatch(cell)
    }
    unsure = [(row, cell) for row, cell in marked if _THOUSANDS_OR_DECIMAL.fullmatch(cell)]
    marks = certain or {cell[-4] for _, cell in unsure}
    for row, cell in unsure:
        if marks != {cell[-4]}:
            with at_row(path, row):
                raise InputError(
                    f"{cell!r} is ambiguous, as the file has both points and commas in its "
                    "numbers. Save it with one decimal mark and no thousands separator."
                )


def escape(value: object) -> str:
    """Return text that a spreadsheet won't run as a formula, and that reads back the same."""
    if not isinstance(value, str):
        return str(value)
    if not value or value != value.strip() or re.search("[\0\r\ud800-\udfff]", value):
        raise AnnotationError(
            f"{value!r} would not read back the same. A label or file name can't be empty, have "
            "spaces around it, or hold a NUL, a carriage return or undecodable bytes."
        )
    return f"'{value}" if _FORMULA.match(value) else value


def split_labels(text: str) -> list[str]:
    """Split a list of labels, such as ``owl; wren`` or ``['owl', 'wren']``."""
    parts = []
    for match in _LIST_ITEM.finditer(_BRACKETS.sub(r"\1", text.strip())):
        parts.append(unescape(next(part for part in match.groups() if part is not None).strip()))
    return [part for part in parts if part]


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
