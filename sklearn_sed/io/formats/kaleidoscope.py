"""Kaleidoscope's result tables, in which OFFSET is where a sound starts."""

from __future__ import annotations

from dataclasses import replace

from .._cells import check_one_decimal_mark
from .._columns import Columns
from .._event_rows import cells_of, has_header, split_header, to_entry, with_unique_names
from .._grid import TextFile, at_row
from .._header import named
from .._table import AnnotationTable, ReadOptions

_ROLES = {"filename": "infile", "onset": "offset", "duration": "duration"}
# BirdNET's table has none of these. Its TOP1DIST is a confidence, not a distance from a cluster.
_NOT_IN_BIRDNET = "channel top2match top2dist fmin fmean fmax"
_LABELS = "manualid autoid top1match commonname"  # a manual label overrides the automatic one


def recognizes(source: TextFile) -> bool:
    return has_header(source, *_ROLES.values())


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    header, body = split_header(source, *_ROLES.values())
    names = {**_ROLES, "indir": "indir", "folder": "folder", "score": "confidence"}
    if not named(header, f"confidence {_NOT_IN_BIRDNET}"):
        names["score"] = "top1dist"
    roles = {role: found[0] for role, name in names.items() if (found := named(header, name))}
    columns = Columns(roles, width=len(header.cells))
    with at_row(source.path, header):
        chosen = options.chosen(header.cells)
    labels = named(header, _LABELS) if chosen is None else [chosen]
    times = ((row, row.get(roles[role])) for row in body for role in ("onset", "duration"))
    check_one_decimal_mark(source.path, times)
    entries = []
    for row in body:
        with at_row(source.path, row):
            cells = cells_of(row, columns)
            label = next(filter(None, map(row.get, labels)), "")
            entry = to_entry(row, {**cells, "label": label}, options)
        folder = "/".join(filter(None, (cells.get("indir"), cells.get("folder"))))
        entries.append(replace(entry, full_path=f"{folder}/{entry.filename}") if folder else entry)
    return AnnotationTable(with_unique_names(entries), header.cells, names_files=True)
