"""Verdicts as rows of an annotation table, and back."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._core import Event
from ..exceptions import AnnotationError, InputError
from ..io import Row, escape, is_absent, read_rows, to_seconds, unescape
from ._verdicts import KINDS, Verdict

Cells = dict[str, Any]
_EVENT = ("onset", "offset", "event_label")
_DETECTED = ("detected_onset", "detected_offset", "detected_label")
_BAND = ("low_frequency", "high_frequency")
_NUMBERS = (*_EVENT[:2], *_DETECTED[:2], *_BAND, "detected_score")
_NEEDED = ("filename", *_EVENT, "row_type", *_DETECTED, "verdict_id", "verdict")
# The last cell is always one of a few words, which tells a whole line from a torn one.
COLUMNS = (*_NEEDED[:5], *_BAND, *_DETECTED, "detected_score", "audio_id", *_NEEDED[-2:])
_WHOLE_LINE = re.compile(rf',"?({"|".join([*KINDS, "listed"])})"?\r?$'.encode())


def listing(filename: str) -> Cells:
    """Return the row which says that only what is listed is known of a recording."""
    return {"filename": filename, "row_type": "reviewed", "verdict": "listed"}


def to_rows(verdict: Verdict) -> list[Cells]:
    """The event comes first: if only that reaches the disk, nothing false is taught."""
    shared = listing(verdict.filename) | {"verdict_id": verdict.id, "verdict": verdict.kind}
    if found := verdict.detected:
        shared |= zip(_DETECTED, (found.onset, found.offset, found.label), strict=True)
        shared["detected_score"] = found.score
    rows = []
    if event := verdict.event:
        cells = dict(zip(_EVENT, (event.onset, event.offset, event.label), strict=True))
        rows.append(shared | cells | {n: getattr(event, n) for n in _BAND} | {"row_type": "event"})
    if verdict.reviewed:
        rows.append(shared | dict(zip(_EVENT, verdict.reviewed, strict=True)))
    return rows or [shared]


def to_verdict(rows: list[Cells]) -> Verdict:
    """Go by what the rows teach, as training does, so that an edit by hand counts."""
    first, word = rows[0], rows[0].get("verdict")
    events = [
        _event(row, _EVENT, **{n: row.get(n) for n in _BAND}) for row in rows if _is_event(row)
    ]
    is_skip = not any("onset" in row for row in rows)
    detected = None
    if any(name in first for name in _DETECTED):
        # The file has no columns for the detected band. Unless adjusted, it is the event's band.
        band = {n: getattr(events[0], n) for n in _BAND} if events and word != "adjusted" else {}
        detected = _event(first, _DETECTED, score=first.get("detected_score"), **band)
    verdict = Verdict(
        first["filename"], detected, events[0] if events else None, is_skip, first["verdict_id"]
    )
    if word in KINDS and word != verdict.kind and {word, verdict.kind} & {"rejected", "skipped"}:
        raise InputError(
            f"its verdict is {word}, but its times and row_type say {verdict.kind}. Put the cells "
            "back or delete the row, and change the verdict on the review page."
        )
    return verdict


def encode(rows: Iterable[Cells], columns: Iterable[str]) -> bytes:
    buffer = io.StringIO()
    for row in rows:
        cells = ["" if row.get(name) is None else escape(row[name]) for name in columns]
        # A spreadsheet may split at a semicolon or tab, and find a formula behind it.
        quoting: Any = csv.QUOTE_ALL if re.search("[;\t]", "".join(cells)) else csv.QUOTE_MINIMAL
        csv.writer(buffer, lineterminator="\n", quoting=quoting).writerow(cells)
    return buffer.getvalue().encode()


def torn_end(data: bytes) -> bytes:
    """Return a last line that was cut off while it was being appended."""
    header, tail = data.partition(b"\n")[0], data.rpartition(b"\n")[2]
    # A file that another program saved may well end without a line break.
    is_ours = header != tail and header.endswith(b",verdict_id,verdict")
    return tail if is_ours and not _WHOLE_LINE.search(tail) else b""


def read_cells(path: Path) -> tuple[list[str], list[tuple[int, Cells]]]:
    """Return the columns, with any that the user added, and each row with its number."""
    rows = read_rows(path, lambda opening: any(map(_is_header, opening)))
    if not rows:
        return list(COLUMNS), []
    header = next(filter(_is_header, rows), None)
    if header is None:
        raise AnnotationError(
            f"{path} exists and is not a file of verdicts, which has the columns "
            f"{', '.join(_NEEDED)}. Choose another name, or put the columns back."
        )
    names = [key if (key := _key(cell)) in COLUMNS else unescape(cell) for cell in header.cells]
    names = [
        name if name and name not in names[:i] else f"column_{i + 1}"
        for i, name in enumerate(names)
    ]
    body = []
    for row in rows:
        if row.number > header.number and row.cells != header.cells:
            try:
                body.append((row.number, _cells(row, names)))
            except InputError as error:
                raise AnnotationError(f"{path}, row {row.number}: {error}") from None
    added = [name for name in names if name not in COLUMNS]
    return [*COLUMNS[:-2], *added, *COLUMNS[-2:]], body


def _cells(row: Row, names: list[str]) -> Cells:
    if len(row.cells) > len(names):
        raise InputError(f"{len(row.cells)} cells under {len(names)} headings. Name every column.")
    cells: Cells = {n: unescape(cell) for n, cell in zip(names, row.cells, strict=False) if cell}
    # R writes NA into empty cells. Beside times, it is a label like any other.
    optional = [*_NUMBERS, "audio_id", "verdict_id"]
    optional += [group[2] for group in (_EVENT, _DETECTED) if is_absent(cells.get(group[0], ""))]
    cells = {n: cell for n, cell in cells.items() if not (n in optional and is_absent(cell))}
    cells |= {name: to_seconds(cells[name], name) for name in _NUMBERS if name in cells}
    cells |= {name: cells[name].lower() for name in ("row_type", "verdict") if name in cells}
    if "filename" not in cells:
        raise InputError("the file name is empty. Repeat it on every row.")
    return cells


def _key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.lower())


def _is_header(row: Row) -> bool:
    return set(_NEEDED) <= set(map(_key, row.cells))


def _is_event(row: Cells) -> bool:
    return row.get("row_type", "event") == "event"


def _event(row: Cells, names: tuple[str, ...], **fields: Any) -> Event:
    if missing := [name for name in names if name not in row]:
        raise InputError(f"{missing[0]} is empty. Fill it in, or delete the row.")
    return Event(*(row[name] for name in names), **fields)
