"""A buffer of the most recent frames of an endless series."""

from __future__ import annotations

import numpy as np

Outputs = dict[str, np.ndarray]  # arrays with a row for each frame, such as "values" and "levels"


class FrameBuffer:
    """Holds the frames from `first` up to `stop`, indexed by their numbers in the whole series."""

    def __init__(self) -> None:
        self.first = self.stop = 0
        self._stores: Outputs = {}  # from `first` on, with room to spare

    def append(self, outputs: Outputs) -> None:
        """Add frames. They may be kept without a copy, so don't change them later."""
        used, count = self.stop - self.first, max(map(len, outputs.values()), default=0)
        for name, rows in outputs.items():
            if used == 0:
                self._stores[name] = rows
            elif used + count > len(store := self._stores[name]):
                self._stores[name] = np.concatenate([store[:used], rows, store[:used]])
            elif count:
                store[used : used + count] = rows
        self.stop += count

    def between(self, start: int, stop: int) -> Outputs:
        rows = slice(start - self.first, stop - self.first)
        return {name: store[rows] for name, store in self._stores.items()}

    def held(self) -> Outputs:
        return self.between(self.first, self.stop)

    def forget(self, before: int) -> None:
        count = max(0, min(before, self.stop) - self.first)
        self._stores = {name: store[count:] for name, store in self._stores.items()}
        self.first += count


def concatenated(parts: list[Outputs]) -> Outputs:
    names = parts[0] if parts else ()
    return {name: np.concatenate([part[name] for part in parts]) for name in names}
