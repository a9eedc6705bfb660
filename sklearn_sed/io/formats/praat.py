"""Praat's TextGrids, long or short, and the tables that it makes of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ...exceptions import AnnotationError
from .._cells import is_time, to_seconds
from .._event_rows import has_header, split_header
from .._grid import Row, TextFile
from .._header import named
from .._table import AnnotationTable, ReadOptions
from .._tiers import Cells, tier_entries

_TABLE = ("tmin", "tmax", "text")
_TEXTGRID = re.compile(r'\s*File type = "ooTextFile[^"]*"\s*(Object class = )?"TextGrid"')
# Only quoted text and free-standing numbers count in a TextGrid; the rest is comment.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])(-?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)')


def recognizes(source: TextFile) -> bool:
    return bool(_TEXTGRID.match(source.text)) or has_header(source, *_TABLE)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    rows = list(_textgrid(source)) if _TEXTGRID.match(source.text) else _table(source)
    # The stretches between the sounds are intervals too, without text.
    return AnnotationTable(tier_entries(source, rows, options, skip_empty=True))


def _table(source: TextFile) -> list[Cells]:
    header, body = split_header(source, *_TABLE)
    names = {"onset": "tmin", "offset": "tmax", "label": "text", "tier": "tier"}
    columns = {role: next(iter(named(header, name)), None) for role, name in names.items()}
    rows = [(row, {role: row.get(column) for role, column in columns.items()}) for row in body]
    tiers = defaultdict(list)
    for _, cells in rows:
        tiers[cells["tier"]].append(cells)
    for intervals in tiers.values():
        if _question_marks_fill_gaps(intervals):
            for cells in intervals:
                cells["label"] = "" if cells["label"] == "?" else cells["label"]
    return rows


def _question_marks_fill_gaps(intervals: list[dict[str, str]]) -> bool:
    """Tables show an empty text as "?". Unlike a sound labelled so, it touches its neighbours."""
    if not all(is_time(cells[role]) for cells in intervals for role in ("onset", "offset")):
        return False
    spans = sorted(
        (to_seconds(c["onset"], "tmin"), to_seconds(c["offset"], "tmax"), c["label"] == "?")
        for c in intervals
    )
    if len(spans) == 1:
        return spans[0][0] == 0
    return all(a[1] == b[0] for a, b in pairwise(spans) if a[2] or b[2])


def _textgrid(source: TextFile) -> Iterator[Cells]:
    values = _values(source.text)

    def take(count: int) -> Row:
        taken = [value for _, value in zip(range(count), values, strict=False)]
        if len(taken) < count:
            raise AnnotationError(f"{source.path} ends early. Save the TextGrid again.")
        return Row(taken[0][0], [text for _, text in taken])

    def times(row: Row) -> range:
        if not row.cells[-1].isdecimal():
            raise AnnotationError(
                f"{source.path}, row {row.number}: expected a count, got {row.cells[-1]!r:.60}."
            )
        return range(int(row.cells[-1][:12]))

    take(4)  # the file's type, class, start and end
    for _ in times(take(1)) if "<absent>" not in source.text[:400] else ():
        tier = take(5)  # class, name, start, end and size
        for _ in times(tier):
            row = take(3 if tier.cells[0] == "IntervalTier" else 2)  # or a point and its mark
            onset, offset, label = row.cells[0], row.cells[-2], row.cells[-1]
            yield row, {"onset": onset, "offset": offset, "label": label, "tier": tier.cells[1]}


def _values(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    for match in _VALUE.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if match.lastindex:
            yield line, match[match.lastindex].replace('""', '"').strip()
