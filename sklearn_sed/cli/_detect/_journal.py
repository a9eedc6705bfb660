"""What a detection run has finished, so that the next one can go on from there."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Container, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from ..._core import FIELDS, Event, Events
from ...survey import Clock
from ._task import Result


class Journal:
    """A hidden file of JSON lines beside the output, appended to after each batch.

    `model` stands for all that decides a recording's events, and `command` for all that decides
    the output. Recordings are known by their `state`.
    """

    def __init__(self, output: Path, model: str, command: str, *, resume: bool) -> None:
        output = output.resolve()
        self.path = output.with_name(f".{output.name}.unfinished")
        self._model, self._command = model, command
        self._results: dict[str, Any] = {}
        self._written: dict[str, list[str]] = {}
        self._file: TextIO | None = None
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else []:
            try:
                record = json.loads(line)
            except ValueError:
                continue  # cut short by the interruption
            if record.get("command") == command:
                self._written[record["written"]] = record["recordings"]
            elif resume and record.get("model") == model:
                self._results[record["recording"]] = record["result"]

    def recall(self, recording: str) -> Result | None:
        if recording not in self._results:
            return None
        rows, duration, rate, start, expansion = self._results[recording]
        clock = Clock(datetime.fromisoformat(start), expansion) if start else None
        return Result(Events(Event(*row) for row in rows), duration, rate, clock)

    def remember(self, recording: str, result: Result) -> None:
        rows = [[getattr(event, name) for name in FIELDS] for event in result.events]
        clock = (result.clock.start.isoformat(), result.clock.expansion) if result.clock else None
        fields = [rows, result.duration, result.sample_rate, *(clock or (None, 1))]
        self._append({"model": self._model, "recording": recording, "result": fields})

    def mark_written(self, path: Path, recordings: Iterable[str]) -> None:
        record = {"written": _content(path), "recordings": list(recordings)}
        self._append({"command": self._command, **record})

    def may_replace(self, path: Path, recordings: Container[str]) -> bool:
        """Whether nothing is lost: this command wrote the file as it is, from these recordings."""
        earlier = self._written.get(_content(path)) if self._written and path.is_file() else None
        return earlier is not None and all(recording in recordings for recording in earlier)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def finish(self) -> None:
        self.close()  # Windows can't delete an open file
        self.path.unlink(missing_ok=True)

    def _append(self, record: dict[str, Any]) -> None:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(self.path, "a", encoding="utf-8")  # noqa: SIM115
        self._file.write("\n" + json.dumps(record))
        self._file.flush()


def state(path: Path) -> str:
    """Return text that changes when a recording does."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}"


def digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(path: Path) -> str:
    return f"{path.resolve()} {digest(path)}"
