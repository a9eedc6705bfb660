"""Writing verdicts as rows of an annotation table."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping

from ..io import KINDS, Cells, Verdict, escape

_WHOLE_LINE = re.compile(rf',"?({"|".join([*KINDS, "listed"])})"?\r?$'.encode())


def listing(filename: str) -> Cells:
    """Return the row that lists a recording, so that training takes the rest of it as unknown."""
    return {"filename": filename, "row_type": "reviewed", "verdict": "listed"}


def to_rows(verdict: Verdict) -> list[Cells]:
    """Return a verdict's rows. The event comes first, since by itself it teaches nothing false."""
    shared = listing(verdict.filename) | {"verdict_id": verdict.id, "verdict": verdict.kind}
    if found := verdict.detected:
        shared |= _filled(
            detected_onset=found.onset,
            detected_offset=found.offset,
            detected_label=found.label,
            detected_score=found.score,
        )
    rows = []
    if event := verdict.event:
        cells = _filled(onset=event.onset, offset=event.offset, event_label=event.label)
        band = _filled(low_frequency=event.low_frequency, high_frequency=event.high_frequency)
        rows.append(shared | cells | band | {"row_type": "event"})
    if verdict.reviewed:
        onset, offset, label = verdict.reviewed
        rows.append(shared | _filled(onset=onset, offset=offset, event_label=label))
    return rows or [shared]


def _filled(**cells: str | float | None) -> Cells:
    return {name: value for name, value in cells.items() if value is not None}


def encode(rows: Iterable[Mapping[str, object]], columns: Iterable[str]) -> bytes:
    buffer = io.StringIO()
    for row in rows:
        cells = ["" if row.get(name) is None else escape(row[name]) for name in columns]
        # A spreadsheet may split at a semicolon or tab, and find a formula behind it.
        if re.search("[;\t]", "".join(cells)):
            csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(cells)
        else:
            csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue().encode()


def torn_end(data: bytes) -> bytes:
    """Return a last line that was cut off while it was being appended."""
    header, tail = data.partition(b"\n")[0], data.rpartition(b"\n")[2]
    # A file that another program saved may well end without a line break.
    is_ours = header != tail and header.endswith(b",verdict_id,verdict")
    return tail if is_ours and not _WHOLE_LINE.search(tail) else b""
