"""Buffers that hold the most recent frames of an endless series."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

Outputs = dict[str, np.ndarray]  # arrays with a row for each frame, such as "values" and "levels"


class FrameBuffer:
    """Holds the frames from `first` up to `stop`, indexed by their numbers in the whole series."""

    def __init__(self) -> None:
        self.first = self.stop = 0
        self._store = np.empty(0)
        self._origin = 0  # the frame in the store's first row

    def append(self, rows: np.ndarray) -> None:
        """Add frames. An empty buffer keeps `rows` without a copy, so don't change them later."""
        if self.first == self.stop:
            self._store, self._origin = rows, self.first
        elif len(rows):
            if self.stop + len(rows) - self._origin > len(self._store):
                held = self.held()
                self._store = np.empty((2 * len(held) + len(rows), *rows.shape[1:]), rows.dtype)
                self._store[: len(held)], self._origin = held, self.first
            self._store[self.stop - self._origin :][: len(rows)] = rows
        self.stop += len(rows)

    def between(self, start: int, stop: int) -> np.ndarray:
        return self._store[start - self._origin : stop - self._origin]

    def held(self) -> np.ndarray:
        return self.between(self.first, self.stop)

    def forget(self, before: int) -> None:
        self.first = max(self.first, min(before, self.stop))


class FrameBuffers(dict[str, FrameBuffer]):
    """A buffer for each named output. All hold the same frames."""

    @property
    def first(self) -> int:
        return next((buffer.first for buffer in self.values()), 0)

    @property
    def stop(self) -> int:
        return next((buffer.stop for buffer in self.values()), 0)

    def append(self, outputs: Outputs) -> None:
        for name, rows in outputs.items():
            self.setdefault(name, FrameBuffer()).append(rows)

    def held(self) -> Outputs:
        return {name: buffer.held() for name, buffer in self.items()}

    def forget(self, before: int) -> None:
        for buffer in self.values():
            buffer.forget(before)


def concatenated(parts: Sequence[Outputs]) -> Outputs:
    """Join consecutive frames."""
    names = parts[0] if parts else ()
    return {name: np.concatenate([part[name] for part in parts]) for name in names}
