"""Tables with a column for each class, holding 1 where it is present and 0 where it is absent."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..exceptions import InputError
from ._cells import is_absent
from ._grid import Row
from ._header import LABEL_NAMES, named

_PRESENT = re.compile(r"1([.,]0*)?(e\+?0+)?|true", re.IGNORECASE)
_ABSENT = re.compile(r"0([.,]0*)?(e\+?0+)?|false", re.IGNORECASE)
CLASS_NAMES = "sound event tag"  # names of label columns that a class may have too


def is_binary(cell: str) -> bool:
    return bool(_PRESENT.fullmatch(cell) or _ABSENT.fullmatch(cell))


def is_present(cell: str, label: str) -> bool | None:
    """Read one cell of a class's column. A missing value is None."""
    if cell in ("0", "1"):  # the usual case, in tables of millions of cells
        return cell == "1"
    if is_absent(cell):
        return None
    if not is_binary(cell):
        raise InputError(
            f"the column {label!r} must hold 1 or 0, got {cell!r:.60}. Apply a threshold to scores "
            "or counts first, and remove a column that is not a class."
        )
    return bool(_PRESENT.fullmatch(cell))


def binary_columns(body: list[Row], columns: Iterable[int]) -> list[int]:
    """Return those of `columns` that hold 1 or 0, and otherwise only missing values."""
    values = {i: {row.get(i) for row in body} for i in columns}
    values = {i: {cell for cell in cells if not is_absent(cell)} for i, cells in values.items()}
    return [i for i, cells in values.items() if cells and all(map(is_binary, cells))]


def has_label_column(header: Row, body: list[Row], binary: list[int]) -> bool:
    """Whether a column is headed as the label. Its values are then classes, even 0 and 1."""
    labels = set(named(header, " ".join(LABEL_NAMES)))
    if len(binary) > 1:
        labels -= set(named(header, CLASS_NAMES)) & set(binary)
    return any(row.get(i) for i in labels for row in body)
