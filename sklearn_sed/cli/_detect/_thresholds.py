"""The lowest score to keep for each class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

from ..._core import Events, Label
from ...exceptions import AnnotationError, InputError
from ...io import Row, is_absent, name_key, read_rows, unescape
from .._console import note
from ._task import Result

_COLUMNS = ("label", "threshold")


def read_thresholds(path: Path) -> dict[str, float | None]:
    """Return the thresholds by label; None is one that could not be reached."""
    rows = read_rows(path, lambda rows: any(map(_columns, rows)))
    header = next(filter(_columns, rows), None)
    if header is None:
        raise AnnotationError(f"{path} needs the columns label and threshold.")
    thresholds: dict[str, float | None] = {}
    for row in rows[rows.index(header) + 1 :]:
        label, text = (row.get(column) for column in _columns(header))
        where = f"{path}, row {row.number}"
        if len(row.cells) > len(header.cells):
            raise AnnotationError(f"{where} has more cells than the header. Is a comma unquoted?")
        if not label or unescape(label) in thresholds:
            raise AnnotationError(f"{where}: each label needs one row, got {label!r}.")
        thresholds[unescape(label)] = None if is_absent(text) else _score(text, where)
    return thresholds


def for_classes(
    thresholds: Mapping[str, float | None], classes: Sequence[Label], path: Path
) -> dict[Label, float]:
    """Match the rows with a model's classes, and say which classes stay unfiltered."""
    by_key = {name_key(name): name for name in thresholds}
    rows = {c: str(c) if str(c) in thresholds else by_key.get(name_key(str(c))) for c in classes}
    if not any(rows.values()):
        names = ", ".join(map(str, classes))
        raise InputError(f"{path} names none of the model's classes: {names}.")
    values = {label: thresholds[row] for label, row in rows.items() if row}
    remarks: dict[str, Sequence[Label]] = {
        "the target is not reachable for {}, so all their detections are kept": [
            label for label, value in values.items() if value is None
        ],
        "there is no row for {}, so all their detections are kept": [
            label for label in classes if label not in values
        ],
        "the model doesn't detect {}": [name for name in thresholds if name not in rows.values()],
    }
    for remark, labels in remarks.items():
        if labels:
            note(f"Warning: in {path}, {remark.format(', '.join(map(str, labels)))}.")
    return {label: value for label, value in values.items() if value is not None}


def keep_above(result: Result, thresholds: Mapping[Label, float]) -> Result:
    keep = [(e.score or 0.0) >= thresholds.get(e.label, 0.0) for e in result.events]
    channels = result.channels and list(compress(result.channels, keep))
    return result._replace(events=Events(compress(result.events, keep)), channels=channels)


def _columns(row: Row) -> list[int]:
    names = [cell.casefold() for cell in row.cells]
    return [names.index(name) for name in _COLUMNS] if set(_COLUMNS) <= set(names) else []


def _score(text: str, where: str) -> float:
    try:
        if 0 <= (value := float(text.replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise AnnotationError(f"{where}: a threshold is a number from 0 to 1, got {text!r:.60}.")
