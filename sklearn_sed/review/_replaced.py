"""The verdicts that later ones replaced, kept on disk so that undo works after a restart."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .._core import Event
from .._utils import atomic_path
from ._table import Entry
from ._verdicts import Verdict


class ReplacedVerdicts:
    """A hidden JSON file beside the verdict file. Only undo reads it.

    Each earlier verdict is stored under the id of the verdict that replaced it.
    """

    def __init__(self, verdict_path: Path) -> None:
        self._path = verdict_path.with_name(f".{verdict_path.name}.undo")
        self._records = {}
        with suppress(FileNotFoundError, ValueError):  # a damaged file must not stop a review
            self._records = dict(json.loads(self._path.read_bytes()))

    def put(self, later_id: str, earlier: Entry) -> None:
        assert earlier.verdict is not None
        self._records[later_id] = {"rows": earlier.rows, "verdict": asdict(earlier.verdict)}
        with atomic_path(self._path) as temporary:
            temporary.write_text(json.dumps(self._records))

    def get(self, later_id: str) -> Entry | None:
        if (record := self._records.get(later_id)) is None:
            return None
        fields = record["verdict"]
        events = {name: Event(**fields[name]) for name in ("detected", "event") if fields[name]}
        return Entry(fields["id"], record["rows"], Verdict(**(fields | events)))
