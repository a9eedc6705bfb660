"""The recent frames of a series that has no end."""

from __future__ import annotations

import numpy as np


class Tape:
    """Holds the frames from `first` up to `stop`, and is indexed by their numbers in the whole."""

    def __init__(self) -> None:
        self.first = self.stop = 0
        self._store = np.empty(0)
        self._origin = 0  # the frame in the store's first row

    def append(self, rows: np.ndarray) -> None:
        if self.stop + len(rows) - self._origin > len(self._store):
            held = self.stop - self.first
            store = np.empty((2 * held + len(rows), *rows.shape[1:]), rows.dtype)
            if held:
                store[:held] = self.between(self.first, self.stop)
            self._store, self._origin = store, self.first
        if len(rows):
            self._store[self.stop - self._origin :][: len(rows)] = rows
            self.stop += len(rows)

    def between(self, start: int, stop: int) -> np.ndarray:
        return self._store[start - self._origin : min(stop, self.stop) - self._origin]

    def at(self, frames: np.ndarray) -> np.ndarray:
        """Return these frames; the last stands in for those after it."""
        return self._store.take(np.minimum(frames, self.stop - 1) - self._origin, axis=0)

    def forget(self, before: int) -> None:
        self.first = max(self.first, min(before, self.stop))


class Tapes(dict[str, Tape]):
    """A tape for each named output. All hold the same frames."""

    @property
    def first(self) -> int:
        return next((tape.first for tape in self.values()), 0)

    @property
    def stop(self) -> int:
        return next((tape.stop for tape in self.values()), 0)

    def append(self, outputs: dict[str, np.ndarray]) -> None:
        for name, rows in outputs.items():
            self.setdefault(name, Tape()).append(rows)

    def between(self, start: int, stop: int) -> dict[str, np.ndarray]:
        return {name: tape.between(start, stop) for name, tape in self.items()}

    def forget(self, before: int) -> None:
        for tape in self.values():
            tape.forget(before)
