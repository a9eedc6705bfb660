"""What a detection run has finished, so that the next one can go on from there."""

from __future__ import annotations

import hashlib
import json
from dataclasses import astuple
from pathlib import Path
from typing import Any

from .._core import Event, Events


class Journal:
    """A hidden file of JSON lines beside the output, appended to after each recording."""

    def __init__(self, output: Path, run: str, *, resume: bool) -> None:
        output = output.resolve()
        self.path = output.with_name(f".{output.name}.unfinished")
        self.run = run
        self._events: dict[str, Any] = {}
        self._written: set[str] = set()
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else []:
            try:
                record = json.loads(line)
            except ValueError:
                continue  # cut short by the interruption
            if "written" in record:
                self._written.add(record["written"])
            elif resume and record["run"] == run:
                self._events[record["recording"]] = record["events"]

    def recall(self, recording: Path) -> Events | None:
        """Return the events found earlier, unless the recording has changed since."""
        rows = self._events.get(_state(recording)) if recording.is_file() else None
        return None if rows is None else Events(Event(*row) for row in rows)

    def remember(self, recording: Path, events: Events) -> None:
        rows = [astuple(event) for event in events]
        self._append({"run": self.run, "recording": _state(recording), "events": rows})

    def mark_written(self, path: Path) -> None:
        self._append({"written": _content(path)})

    def wrote(self, path: Path) -> bool:
        """Whether an unfinished run wrote this file, and nobody has edited it."""
        return bool(self._written) and path.is_file() and _content(path) in self._written

    def finish(self) -> None:
        self.path.unlink(missing_ok=True)

    def _append(self, record: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(record))


def _state(path: Path) -> str:
    stat = path.stat()
    return f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns}"


def _content(path: Path) -> str:
    return f"{path.resolve()} {hashlib.sha256(path.read_bytes()).hexdigest()}"
