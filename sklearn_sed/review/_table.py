"""The contents of a verdict file, in memory."""

from __future__ import annotations

import codecs
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ..exceptions import AnnotationError
from ..io import (
    VERDICT_COLUMNS,
    Cells,
    Row,
    Verdict,
    column_names,
    new_id,
    parse_verdicts,
    read_rows,
)
from ._rows import encode, listing, to_rows

_OPTIONAL = ("low_frequency", "high_frequency", "detected_score", "audio_id")
_NEEDED = [name for name in VERDICT_COLUMNS if name not in _OPTIONAL]


class Entry(NamedTuple):
    """The rows of one verdict, or one other row."""

    id: str
    rows: list[Cells]
    verdict: Verdict | None


class VerdictTable:
    """The entries in file order, with their encoded lines and indexes for fast look-up."""

    def __init__(self, columns: Sequence[str] = VERDICT_COLUMNS) -> None:
        self.columns = columns
        self.entries: dict[str, Entry] = {}
        self.lines: dict[str, bytes] = {}
        self.listed: dict[str, None] = {}
        self.background: set[str] = set()
        self.verdicts: dict[str, Verdict] = {}
        self.by_file: dict[str, dict[str, Verdict]] = defaultdict(dict)
        self.by_detection: dict[Hashable, Verdict] = {}
        self.labels: Counter[str] = Counter()

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file. Each verdict's rows are rebuilt, but keep the cells that the user added."""
        rows = read_rows(path, lambda opening: any(map(_is_header, opening)))
        if not rows:
            return cls()
        if (header := next(filter(_is_header, rows), None)) is None:
            raise AnnotationError(
                f"{path} exists and is not a file of verdicts, which has the columns "
                f"{', '.join(_NEEDED)}. Choose another name, or put the columns back."
            )
        added = [name for name in column_names(header) if name not in VERDICT_COLUMNS]
        table = cls([*VERDICT_COLUMNS[:-2], *added, *VERDICT_COLUMNS[-2:]])
        body = [row for row in rows if row.number > header.number and row.cells != header.cells]
        for _, cells, verdict in parse_verdicts(path, header, body):
            if verdict:
                table.put(
                    Entry(verdict.id, _rebuilt(verdict, cells, [*added, "audio_id"]), verdict)
                )
            else:
                table.put(Entry(new_id(), cells, None))
        return table

    def listings(self, filenames: Sequence[str], as_background: bool = False) -> list[Entry]:
        """Return a `listed` row for each of these recordings that has none yet."""
        listed = self.background if as_background else self.listed
        span: Cells = {"onset": 0.0} if as_background else {}  # reviewed from start to end
        missing = dict.fromkeys(name for name in filenames if name not in listed)
        return [Entry(new_id(), [listing(name) | span], None) for name in missing]

    def encode(self, entry: Entry) -> bytes:
        return encode(entry.rows, self.columns)

    def text(self, without: str | None = None, then: bytes = b"") -> bytes:
        header = encode([{name: name for name in self.columns}], self.columns)
        data = b"".join([header, *(v for key, v in self.lines.items() if key != without), then])
        # Without the byte-order mark, Excel misreads a CSV file's accents.
        return data if data.isascii() else codecs.BOM_UTF8 + data

    def put(self, entry: Entry) -> None:
        self.entries[entry.id], self.lines[entry.id] = entry, self.encode(entry)
        if (verdict := entry.verdict) is None:
            if (cells := entry.rows[0]).get("row_type") == "reviewed":
                self.listed[str(cells["filename"])] = None
                if cells.get("onset") == 0 and not cells.keys() & {"offset", "event_label"}:
                    self.background.add(str(cells["filename"]))
            return
        self.verdicts[entry.id] = self.by_file[verdict.filename][entry.id] = verdict
        self.by_detection[verdict.subject] = verdict
        if verdict.event:
            self.labels[str(verdict.event.label)] += 1

    def remove(self, verdict_id: str) -> None:
        verdict = self.verdicts.pop(verdict_id)
        del self.entries[verdict_id], self.lines[verdict_id]
        del self.by_file[verdict.filename][verdict_id]
        self.by_detection.pop(verdict.subject, None)
        if verdict.event:
            self.labels[str(verdict.event.label)] -= 1


def _is_header(row: Row) -> bool:
    return set(_NEEDED) <= set(column_names(row))


def _rebuilt(verdict: Verdict, old_rows: list[Cells], carried: list[str]) -> list[Cells]:
    """Return a verdict's rows, with the `carried` cells of the old rows of the same type."""
    rows = to_rows(verdict)
    for row in rows:
        for old in sorted(old_rows, key=lambda old: old.get("row_type") == row["row_type"]):
            row |= {name: old[name] for name in carried if name in old}
    return rows
