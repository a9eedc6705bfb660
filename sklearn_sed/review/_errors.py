"""Tables of errors as files, whose rows are detections and labels to be judged."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .._core import Event
from .._utils import PathLike, check_choice
from ..exceptions import AnnotationError
from ..io import Annotation, at_row, is_absent, unescape, write_rows

if TYPE_CHECKING:
    import pandas as pd

ErrorKey: TypeAlias = tuple[str, float, float, str]  # recording, onset, offset and class

_SOURCES = ("detection", "reference")
_TRAIN_OPTIONS, _UNLABELLED = "train_options", "unlabelled"


class ErrorRow(NamedTuple):
    number: int
    kind: str
    is_label: bool
    other_label: str


class Errors(NamedTuple):
    """What a table of errors says, besides its events."""

    rows: dict[ErrorKey, ErrorRow]
    train_options: list[str]
    background: list[str]


def write_errors(
    errors: pd.DataFrame,
    path: PathLike,
    *,
    train_options: Sequence[str] = (),
    background: Collection[str] = (),
) -> None:
    """Save a table of errors for the review page, which shows them in the table's order.

    Parameters
    ----------
    errors : DataFrame
        From :func:`~sklearn_sed.metrics.error_table`, with file names as ``recording``.
    path : path
        A ``.csv`` or ``.tsv`` file.
    train_options : list of str, optional
        The options with which ``train`` reads the labels, such as ``["-a", "labels.csv"]``.
        They go into the command that the page suggests.
    background : list of str, optional
        Recordings that count as background although no label file lists them. The verdict file
        then says so, since it would otherwise make them unknown.
    """
    format = check_errors_path(path)
    table = errors.copy()
    if (is_tag := table["onset"].isna()).any():
        table["row_type"] = is_tag.map({True: "tag", False: "event"})
    if (is_background := table["recording"].isin(background)).any():
        table[_UNLABELLED] = is_background.map({True: "background", False: None})
    if train_options:
        table[_TRAIN_OPTIONS] = shlex.join(train_options)
    cells = table.astype(object).where(table.notna(), None)
    write_rows([cells.columns, *cells.itertuples(index=False)], path, format)


def check_errors_path(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    check_choice(suffix, "The extension of a table of errors", [".csv", ".tsv"])
    return suffix[1:]


def read_errors(tables: Mapping[str, Annotation]) -> Errors | None:
    """Return None if the rows, by recording, are ordinary detections."""
    sources = {name: table.column("source") or [] for name, table in tables.items()}
    if not any(cell.lower() in _SOURCES for cells in sources.values() for cell in cells):
        return None
    rows: dict[ErrorKey, ErrorRow] = {}
    options, background = "", []
    for name, table in tables.items():
        blank = [""] * len(table.entries)
        columns = (table.column(column) or blank for column in ("kind", "source", "other_label"))
        for entry, kind, source, other in zip(table.entries, *columns, strict=True):
            if entry.event:
                with at_row(table.path, entry.row):
                    check_choice(source.lower(), "source", _SOURCES)
                is_label = source.lower() == "reference"
                row = ErrorRow(entry.row.number, kind.lower(), is_label, unescape(other))
                rows.setdefault(error_key(name, entry.event), row)
        if "background" in map(str.lower, table.column(_UNLABELLED) or ()):
            background.append(name)
        cells = table.column(_TRAIN_OPTIONS) or ()
        options = options or next((unescape(cell) for cell in cells if not is_absent(cell)), "")
    try:
        return Errors(rows, shlex.split(options), background)
    except ValueError as error:
        raise AnnotationError(f"{table.path}: {_TRAIN_OPTIONS} is damaged ({error}).") from None


def error_key(filename: str, event: Event) -> ErrorKey:
    return filename, event.onset, event.offset, str(event.label)


def describe(row: ErrorRow) -> str:
    """Say what is wrong, and what an answer will do."""
    if row.is_label:
        found = f"the model hears {row.other_label}" if row.other_label else "not detected"
        found = "detected with other edges" if row.kind == "timing" else found
        return f"Labelled, but {found}. Accepting keeps the label, and rejecting removes it."
    if row.kind == "timing":
        return "Detected, but labelled with other edges. Those stay unless that label is rejected."
    listed = f"labelled {row.other_label}" if row.other_label else "not labelled"
    return f"Detected, but {listed}. Accepting adds a label."
