"""The state of a review: each detection's verdict, the queues, and the progress."""

from __future__ import annotations

import hashlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypedDict

import numpy as np

from .._core import Event
from .._utils import TIME_ROUNDING, check_choice
from ._errors import ErrorKey, ErrorRow, error_key
from ._queues import flatten, ranking, scores_of
from ._store import VerdictFile
from ._verdicts import KINDS, Detection, Verdict

_OPEN = len(KINDS)  # a detection's state is its verdict's index in KINDS, or this if it has none
_SHOWN = {
    "open": [_OPEN],
    "skipped": [KINDS.index("skipped")],
    "right": [KINDS.index("accepted"), KINDS.index("adjusted")],
    "wrong": [KINDS.index("rejected"), KINDS.index("relabelled")],
}


class Progress(TypedDict):
    """Counts of detections, for one class or, without a label, for all."""

    label: str | None
    total: int
    open: int
    skipped: int
    right: int
    wrong: int


class Session:
    """Matches verdicts to detections by recording, class and times, so tables may be reordered."""

    def __init__(
        self,
        detections: Mapping[str, Iterable[Event]],
        store: VerdictFile,
        train_command: str = "",
        errors: Mapping[ErrorKey, ErrorRow] | None = None,
    ) -> None:
        self.store, self.train_command = store, train_command
        # Rows that repeat a detection are judged once.
        unique = {error_key(*d): d for d in reversed(flatten(detections))}
        self.items = list(unique.values())[::-1]
        # In a table of errors, each item's row; otherwise empty.
        self.errors = [errors[error_key(*item)] for item in self.items] if errors else []
        self.classes = sorted({str(item.event.label) for item in self.items})
        numbers = {label: number for number, label in enumerate(self.classes)}
        self._class = np.array([numbers[str(item.event.label)] for item in self.items], int)
        self._scores = scores_of(self.items)
        self._onsets = np.array([item.event.onset for item in self.items])
        self._offsets = np.array([item.event.offset for item in self.items])
        self._of_file: dict[str, list[int]] = defaultdict(list)
        for index, item in enumerate(self.items):
            self._of_file[item.filename].append(index)
        self._queues: dict[tuple[str, str | None], np.ndarray] = {}
        # An open tab can go on after a restart only if this is unchanged, as it holds indices.
        self.fingerprint = hashlib.sha256(repr([store.path, *unique]).encode()).hexdigest()[:16]
        self._match_all()

    def refresh(self) -> None:
        """Read the verdict file again if another program changed it."""
        self.store.refresh()
        if self.store.revision != self._revision:
            self._match_all()

    def record(
        self, verdict: Verdict, audio_id: str | None = None, replaces: Verdict | None = None
    ) -> None:
        earlier = replaces or self.verdict_of.get(self.position(verdict))
        self.store.add(verdict, replaces=earlier, audio_id=audio_id)
        self._match(verdict)

    def undo(self, verdict: Verdict, *, restore: bool = True) -> Verdict | None:
        """Remove a verdict. With `restore`, bring back and return the one that it replaced."""
        restored = None
        if restore:
            restored = self.store.undo(verdict)
        else:
            self.store.remove(verdict)
        if (index := self.position(verdict)) is not None:
            self.verdict_of.pop(index, None)
            self._state[index] = _OPEN
        if restored:
            self._match(restored)
        return restored

    def position(self, verdict: Verdict) -> int | None:
        """Return the index of the detection that a verdict is about, or None if there is none."""
        if (found := verdict.detected) is None:
            return None
        indices, slack = self._of_file.get(verdict.filename, []), TIME_ROUNDING
        first = bisect_left(indices, found.onset - slack, key=self._onsets.__getitem__)
        last = bisect_right(indices, found.onset + slack, key=self._onsets.__getitem__)
        gaps = [
            (max(abs(event.onset - found.onset), abs(event.offset - found.offset)), index)
            for index in indices[first:last]
            if str((event := self.items[index].event).label) == str(found.label)
        ]
        gap, index = min(gaps, default=(np.inf, None))
        return index if gap <= min(slack, found.duration / 10 + 1e-6) else None

    def page(
        self, order: str, label: str | None, show: str, start: int | None, step: int, size: int
    ) -> tuple[np.ndarray, int]:
        """Return the detections of a queue, and the place among them at which a page begins.

        With a `step` of 0, the page begins at the detection `start`, or at the next one if that
        has left the queue. With 1 it begins after `start`, and with -1 it ends before `start`.
        Past either end, the queue wraps around.
        """
        check_choice(show, "show", list(_SHOWN))
        check_choice(label, "label", [None, *self.classes])
        queue = self._queue(order, label)
        is_shown = np.isin(np.arange(_OPEN + 1), _SHOWN[show])[self._state[queue]]
        first, count = 0, int(is_shown.sum())
        if start is not None and len(places := np.flatnonzero(queue == start)):
            first = int(is_shown[: places[0] + (step > 0)].sum())
        if step < 0:
            first = max((first or count) - size, 0)
        return queue[is_shown], first if first < count else 0

    def best(self, label: str, count: int) -> list[Detection]:
        """Return the highest-scoring detections of a class."""
        if label not in self.classes:  # a class that the user named
            return []
        return [self.items[index] for index in self._queue("best", label)[:count]]

    def within(self, filename: str, start: float, stop: float) -> list[int]:
        """Return the indices of the detections that overlap a time range of a recording."""
        indices = np.array(self._of_file.get(filename, []), int)
        return indices[(self._onsets[indices] <= stop) & (self._offsets[indices] >= start)].tolist()

    def progress(self) -> list[Progress]:
        """Return counts for all classes together, and then for each."""
        cells = self._class * (_OPEN + 1) + self._state
        counts = np.bincount(cells, minlength=len(self.classes) * (_OPEN + 1)).reshape(
            -1, _OPEN + 1
        )
        return [
            _summary(label, row)
            for label, row in zip([None, *self.classes], [counts.sum(axis=0), *counts], strict=True)
        ]

    def _queue(self, order: str, label: str | None) -> np.ndarray:
        if (order, label) not in self._queues:
            indices = np.arange(len(self.items))
            if label is not None:
                indices = indices[self._class == self.classes.index(label)]
            self._queues[order, label] = indices[self._ranking(indices, order)]
        return self._queues[order, label]

    def _ranking(self, indices: np.ndarray, order: str) -> np.ndarray:
        if not self.errors or order not in ("best", "labels"):
            return ranking(self._scores[indices], order)
        rows = [self.errors[index] for index in indices]
        is_later = [order == "labels" and not row.is_label for row in rows]
        return np.lexsort(([row.number for row in rows], is_later))

    def _match_all(self) -> None:
        self._revision = self.store.revision
        self.verdict_of: dict[int | None, Verdict] = {}
        self._state = np.full(len(self.items), _OPEN, np.int8)
        for verdict in self.store:
            self._match(verdict)

    def _match(self, verdict: Verdict) -> None:
        if (index := self.position(verdict)) is not None:
            self.verdict_of[index] = verdict
            self._state[index] = KINDS.index(verdict.kind)


def _summary(label: str | None, counts: np.ndarray) -> Progress:
    def count(group: str) -> int:
        return int(counts[_SHOWN[group]].sum())

    return {
        "label": label,
        "total": int(counts.sum()),
        "open": count("open"),
        "skipped": count("skipped"),
        "right": count("right"),
        "wrong": count("wrong"),
    }
