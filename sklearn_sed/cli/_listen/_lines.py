"""What ``listen`` prints: a line of JSON for each event, or for each change in one."""

from __future__ import annotations

import json
from datetime import datetime

import numpy as np

from ..._core import FIELDS, Event
from ..._utils import TOLERANCE
from ...runtime import Stream
from ._clips import ClipRecorder, clock_time


class Reporter:
    """Feeds a stream, and prints what it finds at once.

    `began` is the clock time of the first sample, if that is known. With `updates`, an event in
    progress is printed again every so many seconds.
    """

    def __init__(
        self,
        stream: Stream,
        began: datetime | None,
        starts: bool,
        updates: float | None,
        clips: ClipRecorder | None,
    ) -> None:
        self._stream, self._began, self._clips = stream, began, clips
        self._starts, self._updates = starts, updates
        self._open: dict[int, Event] = {}  # by id, the starts that haven't been closed
        self._printed_at: dict[int, float] = {}

    def push(self, chunk: np.ndarray) -> None:
        self._stream.push(chunk)
        if self._clips:
            self._clips.add(chunk)
        self._report_changes()
        if self._updates is not None:
            self._report_active(self._updates)
        if self._clips:
            self._clips.forget(min((event.onset for event in self._open.values()), default=np.inf))

    def close(self) -> None:
        self._stream.close()
        self._report_changes()

    def _report_changes(self) -> None:
        for state, number, event in self._stream.changes:
            if state == "start":
                self._open[number] = event
            if self._starts or state == "end":
                self._print(state, number, event)
            if state != "start":
                self._open.pop(number, None)
                self._printed_at.pop(number, None)

    def _report_active(self, every: float) -> None:
        since = self._stream.duration - every + TOLERANCE
        due = {
            (start.label, start.onset, start.track): number
            for number, start in self._open.items()
            if self._printed_at[number] <= since
        }
        for event in self._stream.active if due else ():
            if number := due.get((event.label, event.onset, event.track)):
                self._print("active", number, event)

    def _print(self, state: str, number: int, event: Event) -> None:
        fields = {name: value for name in FIELDS if (value := getattr(event, name)) is not None}
        if state in ("start", "active"):
            del fields["offset"]
        if self._began:
            fields["clock_time"] = clock_time(self._began, event).isoformat(timespec="milliseconds")
        if state == "end" and self._clips:
            fields |= self._clips.save(event)
        if self._starts:
            now = self._printed_at[number] = self._stream.duration
            fields = {"state": state, "id": number, "time": round(now, 3), **fields}
        print(json.dumps(fields), flush=True)
