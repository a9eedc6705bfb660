"""Writing annotation files."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TypeVar

from .._core import EventsLike, Label, to_events
from .._utils import PathLike, atomic_path, check_choice, spelled
from ..exceptions import AnnotationError, InputError
from ._cells import escape
from ._table import UNKNOWN_TOP, EventsByName, ExtraColumns, WriteOptions
from .formats import WRITTEN

Name = TypeVar("Name")  # a file name or path


def write_events(
    events: EventsLike,
    path: PathLike,
    format: str | None = None,
    *,
    classes: Sequence[Label] | None = None,
    max_frequency: float = UNKNOWN_TOP,
) -> None:
    """Write the events of one recording, replacing the file only once it is complete.

    Parameters
    ----------
    events : Events, or what converts to it
        Only ``"csv"`` and ``"tsv"`` take a recording that is partly known.
    path : path
    format : str, optional
        One of those in :doc:`/annotations`. By default from the name: ``.csv``, ``.tsv``,
        ``.ann``, ``.selections.txt`` for Raven, other ``.txt`` for Audacity.
    classes : list, optional
        For DCASE frame lists: a label's position in it is its class number.
    max_frequency : float, default=22050
        For Raven: the top of the box of an event without a ``high_frequency``, in Hz.
    """
    format = resolve_format(path, format, "audacity")
    check_choice(format, spelled("format"), WRITTEN)
    _write(
        {None: to_events(events, str(path))},
        format,
        WriteOptions(str(path), classes, max_frequency),
    )


def write_event_table(
    table: Mapping[Name, EventsLike],
    path: PathLike,
    format: str | None = None,
    *,
    durations: Mapping[Name, float] | None = None,
    fields: Sequence[str] = (),
    columns: ExtraColumns | None = None,
    max_frequency: float = UNKNOWN_TOP,
) -> None:
    """Write the events of many recordings, replacing the file only once it is complete.

    Parameters
    ----------
    table : dict of Events by file name
        A recording without events gets a row without times, except in Raven tables.
    path : path
    format : {"csv", "tsv", "raven", "tut"}, optional
        By default from the name, as in :func:`write_events`; other ``.txt`` is TSV.
    durations : dict of seconds by file name, optional
        For Raven, which needs them to place selections in a sequence of files.
    fields : list of str, optional
        Fields of :class:`~sklearn_sed.Event` that get a column even if no event has them.
    columns : dict of functions by column name, optional
        More columns, each filled with ``function(filename, event)``. TUT tables have no room
        for them.
    max_frequency : float, default=22050
        As in :func:`write_events`.
    """
    format = resolve_format(path, format, "tsv")
    check_choice(format, spelled("format"), [name for name, f in WRITTEN.items() if f.holds_many])
    if not isinstance(table, Mapping):
        raise InputError("table must be {filename: events}, such as dict(zip(X, predictions)).")
    named: EventsByName = {
        str(name): to_events(events, str(name)) for name, events in table.items()
    }
    lengths: dict[str | None, float] | None = (
        None if durations is None else {str(name): durations[name] for name in table}
    )
    _write(
        named,
        format,
        WriteOptions(str(path), None, max_frequency, lengths, columns or {}, (*fields,)),
    )


def resolve_format(path: PathLike, format: str | None, for_txt: str) -> str:
    """Return the format to write: the one given, or the one that the file's name suggests."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The events come first, then the path; got the path {path!r:.60}.")
    if format is not None:
        return format
    endings = {end: name for name, f in WRITTEN.items() for end in f.claims}
    for ending, name in {**endings, ".txt": for_txt}.items():
        if os.fspath(path).lower().endswith(ending):
            return name
    raise InputError(
        f"Can't tell a format from the name {path}. Use .csv or .tsv, or set {spelled('format')}."
    )


def _write(table: EventsByName, format: str, options: WriteOptions) -> None:
    for name, events in table.items():
        if not (events.is_complete or WRITTEN[format].keeps_unknown):
            raise AnnotationError(
                f"{name or options.path} is only partly known, and a {format} file would make the "
                "rest background. Write a .csv or .tsv file; or for the events alone, list(events)."
            )
    write_rows(WRITTEN[format].code.write(table, options), options.path, format)


def write_rows(rows: Iterable[Iterable[object]], path: PathLike, format: str = "csv") -> None:
    """Write cells so that spreadsheets take text as text. None is an empty cell."""
    cells = [[_text(value) for value in row] for row in rows]
    separator = "," if WRITTEN[format].writes == "csv" else "\t"
    if WRITTEN[format].writes == "bare":
        text = "".join("\t".join(map(_bare, row)) + "\n" for row in cells)
    else:
        # A spreadsheet may split at a semicolon or tab instead, and find a formula behind it.
        is_risky = any(mark in cell for row in cells for cell in row for mark in ";\t")
        buffer = io.StringIO()
        writer = csv.writer(
            buffer,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if is_risky else csv.QUOTE_MINIMAL,
        )
        writer.writerows(cells)
        text = buffer.getvalue()
    # Without the byte-order mark, Excel misreads a CSV file's accents.
    encoding = "utf-8-sig" if format == "csv" and not text.isascii() else "utf-8"
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode(encoding))


def _text(value: object) -> str:
    if isinstance(value, float):  # every digit, and no exponent
        return f"{Decimal(repr(value)):f}"
    return "" if value is None else escape(value)


def _bare(cell: str) -> str:
    """Format a cell for tools without quoting. Quote only one that starts with a quotation mark."""
    if "\t" in cell or "\n" in cell:
        raise AnnotationError(f"{cell!r} holds a tab or line break, which this format can't.")
    return '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell
