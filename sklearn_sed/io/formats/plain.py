"""A table with a header: our own, DESED's, BirdNET's, crowsetta's, or one made by hand."""

from __future__ import annotations

import math

from ..._core import FIELDS
from .._event_rows import field_cells, has_header, read_headed, used_fields
from .._table import ByName, Rows, Writing

recognizes, read = has_header, read_headed


def write(table: ByName, writing: Writing) -> Rows:
    fields = [*FIELDS[:3], *used_fields(table)]
    header = ["filename", "onset", "offset", "event_label", *fields[3:], *writing.columns]
    blank = [None] * (len(header) - 4)
    rows: Rows = [[*header, "row_type"]]
    for name, events in table.items():
        own = [[*field_cells(e, fields), *writing.extra_cells(name, e), "event"] for e in events]
        for start, stop, *label in events.reviewed or ():
            end = None if math.isinf(stop) else stop
            own.append([start, end, label[0] if label else None, *blank, "reviewed"])
        if events.reviewed == ():
            own.append([None, None, None, *blank, "reviewed"])
        own += [[None, None, tag, *blank, "tag"] for tag in events.tags]
        if not own and name is not None:
            own.append([None, None, None, *blank, None])
        rows += [[name, *row] for row in own]
    is_typed = any(events.reviewed is not None or events.tags for events in table.values())
    return [row[int(None in table) : None if is_typed else -1] for row in rows]
