"""Verdict files as annotations, and as a list of verdicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from .._utils import PathLike
from ..exceptions import AnnotationError
from ._grid import Row, read_rows
from ._table import AnnotationTable, TableEntry
from ._verdict_rows import holds_verdicts, parse_verdicts
from ._verdicts import Verdict, to_labels


def read_verdicts(path: PathLike) -> list[Verdict]:
    """Return the verdicts in a file, without changing or locking it."""
    rows = read_rows(path, lambda opening: _header_index(opening) is not None)
    if (index := _header_index(rows)) is None:
        raise AnnotationError(f"{path} is not a file of verdicts from review.")
    body = [row for row in rows[index + 1 :] if row.cells != rows[index].cells]
    return [group.verdict for group in parse_verdicts(path, rows[index], body) if group.verdict]


def _header_index(rows: list[Row]) -> int | None:
    return next((i for i, row in enumerate(rows[:60]) if holds_verdicts(row, rows[i + 1 :])), None)


def verdict_table(
    path: PathLike, header: Row, body: list[Row], read_plain: Callable[[list[Row]], AnnotationTable]
) -> AnnotationTable:
    """Return what a verdict file teaches. `read_plain` reads the rows that have no verdict.

    Nothing else is known about its recordings, whichever rows were filtered out.
    """
    groups = parse_verdicts(path, header, body)
    table = read_plain([group.rows[0] for group in groups if group.verdict is None])
    entries = [replace(entry, reviewed=entry.reviewed or ()) for entry in table.entries]
    by_name: dict[str, list[tuple[Row, Verdict]]] = defaultdict(list)
    for group in groups:
        if group.verdict:
            by_name[group.verdict.filename].append((group.rows[0], group.verdict))
    for name, listed in by_name.items():
        labels = to_labels([verdict for _, verdict in listed])
        for (row, verdict), (event, spans) in zip(listed, labels, strict=True):
            entries.append(TableEntry(row, name, event, reviewed=spans, verdict=verdict))
    entries.sort(key=lambda entry: entry.row.number)
    return replace(table, entries=entries, has_verdicts=True)
