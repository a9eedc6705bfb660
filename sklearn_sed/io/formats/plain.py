"""A table with a header: ours, DESED's, BirdNET's, crowsetta's, or one made by hand."""

from __future__ import annotations

import math

from ..._core import FIELDS
from .._event_rows import field_cells, has_header, read_headed, used_fields
from .._table import EventsByName, Rows, WriteOptions

recognizes, read = has_header, read_headed


def write(table: EventsByName, options: WriteOptions) -> Rows:
    fields = [*FIELDS[:3], *used_fields(table, options.fields)]
    header = ["filename", "onset", "offset", "event_label", *fields[3:], *options.columns]
    blank = [None] * (len(header) - 4)
    rows: Rows = [[*header, "row_type"]]
    for name, events in table.items():
        body = [[*field_cells(e, fields), *options.extra_cells(name, e), "event"] for e in events]
        for start, stop, *label in events.reviewed or ():
            end = None if math.isinf(stop) else stop
            body.append([start, end, label[0] if label else None, *blank, "reviewed"])
        if events.reviewed == ():
            body.append([None, None, None, *blank, "reviewed"])
        body += [[None, None, tag, *blank, "tag"] for tag in events.tags]
        if not body and name is not None:
            body.append([None, None, None, *blank, None])
        rows += [[name, *row] for row in body]
    is_typed = any(events.reviewed is not None or events.tags for events in table.values())
    return [row[int(None in table) : None if is_typed else -1] for row in rows]
