"""The contents of a verdict file, in memory."""

from __future__ import annotations

import codecs
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..exceptions import AnnotationError, InputError
from ._rows import COLUMNS, Cells, encode, listing, read_cells, to_rows, to_verdict
from ._verdicts import Verdict, new_id


class Entry(NamedTuple):
    """The rows of one verdict, or one other row."""

    id: str
    rows: list[Cells]
    verdict: Verdict | None


class Table:
    """Entries in the order of the file, with their lines, and indexes for constant time."""

    def __init__(self, columns: Sequence[str] = COLUMNS) -> None:
        self.columns = columns
        self.entries: dict[str, Entry] = {}
        self.lines: dict[str, bytes] = {}
        self.listed: dict[str, None] = {}
        self.verdicts: dict[str, Verdict] = {}
        self.by_file: dict[str, dict[str, Verdict]] = defaultdict(dict)
        self.by_detection: dict[Any, Verdict] = {}
        self.labels: Counter[str] = Counter()

    @classmethod
    def read(cls, path: Path) -> Table:
        columns, body = read_cells(path)
        groups = defaultdict(list)
        for number, cells in body:
            groups[cells.get("verdict_id") or new_id()].append((number, cells))
        table = cls(columns)
        for key, group in groups.items():
            rows = [cells for _, cells in group]
            try:
                verdict = to_verdict(rows) if "verdict_id" in rows[0] else None
            except InputError as error:
                raise AnnotationError(f"{path}, row {group[0][0]}: {error}") from None
            if verdict:
                rows += to_rows(verdict)[len(rows) :]  # a span that was cut off after its event
            table.put(Entry(key, rows, verdict))
        return table

    def listings(self, filenames: Sequence[str]) -> list[Entry]:
        """Return the entries that recordings still lack, to say that the rest is unknown."""
        missing = dict.fromkeys(name for name in filenames if name not in self.listed)
        return [Entry(new_id(), [listing(name)], None) for name in missing]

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
            if entry.rows[0].get("row_type") == "reviewed":
                self.listed[entry.rows[0]["filename"]] = None
            return
        self.verdicts[entry.id] = self.by_file[verdict.filename][entry.id] = verdict
        self.by_detection[subject(verdict)] = verdict
        if verdict.event:
            self.labels[str(verdict.event.label)] += 1

    def remove(self, verdict_id: str) -> None:
        verdict = self.verdicts.pop(verdict_id)
        del self.entries[verdict_id], self.lines[verdict_id]
        del self.by_file[verdict.filename][verdict_id]
        self.by_detection.pop(subject(verdict), None)
        if verdict.event:
            self.labels[str(verdict.event.label)] -= 1


def subject(verdict: Verdict) -> Any:
    """Return what a verdict is about. A later one on the same subject takes its place."""
    found = verdict.detected
    return (verdict.filename, found.onset, found.offset, str(found.label)) if found else verdict.id
