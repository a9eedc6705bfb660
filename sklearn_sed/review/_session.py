"""Detections beside their verdicts: what is next, and how it is going."""

from __future__ import annotations

import hashlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core import Event, sorted_labels
from .._utils import check_choice
from ._queues import flatten, ranking, scores_of
from ._store import VerdictFile
from ._verdicts import KINDS, Detection, Verdict

_OPEN = len(KINDS)
_SHOWN = {
    "open": [_OPEN],
    "skipped": [KINDS.index("skipped")],
    "right": [KINDS.index("accepted"), KINDS.index("adjusted")],
    "wrong": [KINDS.index("rejected"), KINDS.index("relabelled")],
}
_ROUNDING = 0.0051  # a spreadsheet may have kept two decimals


class Session:
    """Finds each verdict's detection by recording, class and times, never by its position."""

    def __init__(self, detections: Mapping[str, Any], store: VerdictFile) -> None:
        self.store = store
        # Rows that repeat a detection are judged once.
        unique = {(d.filename, *_key(d.event)): d for d in reversed(flatten(detections))}
        self.items = list(unique.values())[::-1]
        self.classes = sorted_labels(str(item.event.label) for item in self.items)
        numbers = {label: number for number, label in enumerate(self.classes)}
        self._class = np.array([numbers[str(item.event.label)] for item in self.items], int)
        self._scores = scores_of(self.items)
        self._onsets = np.array([item.event.onset for item in self.items])
        self._offsets = np.array([item.event.offset for item in self.items])
        self._of_file: dict[str, list[int]] = defaultdict(list)
        for index, item in enumerate(self.items):
            self._of_file[item.filename].append(index)
        self._queues: dict[tuple[str, str | None], np.ndarray] = {}
        # Positions mean the same in two runs only if this is equal.
        self.fingerprint = hashlib.sha256(repr([store.path, *unique]).encode()).hexdigest()[:16]
        self._match_all()

    def refresh(self) -> None:
        """Take in what another program did to the verdict file."""
        self.store.refresh()
        if self.store.revision != self._revision:
            self._match_all()

    def record(self, verdict: Verdict, audio_id: str | None = None) -> None:
        earlier = self.verdict_of.get(self.position(verdict))
        self.store.add(verdict, replaces=earlier, audio_id=audio_id)
        self._match(verdict)

    def undo(self, verdict: Verdict) -> int | None:
        """Take a verdict back, and return the position of its detection."""
        restored = self.store.undo(verdict)
        if (index := self.position(verdict)) is not None:
            self.verdict_of.pop(index, None)
            self._state[index] = _OPEN
        if restored:
            self._match(restored)
        return index

    def position(self, verdict: Verdict) -> int | None:
        """Return the detection that a verdict is about, if it is still among them."""
        if (found := verdict.detected) is None:
            return None
        own, slack = self._of_file.get(verdict.filename, []), _ROUNDING
        first = bisect_left(own, found.onset - slack, key=self._onsets.__getitem__)
        last = bisect_right(own, found.onset + slack, key=self._onsets.__getitem__)
        gaps = [
            (max(abs(event.onset - found.onset), abs(event.offset - found.offset)), index)
            for index in own[first:last]
            if str((event := self.items[index].event).label) == str(found.label)
        ]
        gap, index = min(gaps, default=(np.inf, None))
        return index if gap <= min(slack, found.duration / 10 + 1e-6) else None

    def upcoming(self, order: str, label: str | None, show: str, after: int | None) -> list[int]:
        """Return the next two detections of a queue, going on from `after` and then around."""
        check_choice(show, "show", list(_SHOWN))
        check_choice(label, "label", [None, *self.classes])
        queue = self._queue(order, label)
        if after is not None and len(places := np.flatnonzero(queue == after)):
            queue = np.roll(queue, -1 - places[0])
        is_shown = np.isin(np.arange(_OPEN + 1), _SHOWN[show])
        return queue[is_shown[self._state[queue]]][:2].tolist()

    def best(self, label: str, count: int) -> list[Detection]:
        return [self.items[index] for index in self._queue("best", label)[:count]]

    def within(self, filename: str, start: float, stop: float) -> list[int]:
        own = np.array(self._of_file.get(filename, []), int)
        return own[(self._onsets[own] <= stop) & (self._offsets[own] >= start)].tolist()

    def progress(self) -> list[dict[str, Any]]:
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
            own = np.arange(len(self.items))
            own = own if label is None else own[self._class == self.classes.index(label)]
            self._queues[order, label] = own[ranking(self._scores[own], order)]
        return self._queues[order, label]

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


def _key(event: Event) -> tuple[float, float, str]:
    return event.onset, event.offset, str(event.label)


def _summary(label: Any, counts: np.ndarray) -> dict[str, Any]:
    groups = {name: int(counts[states].sum()) for name, states in _SHOWN.items()}
    return {"label": label, "total": int(counts.sum()), **groups}
