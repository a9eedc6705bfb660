"""Every run of frames that some threshold would detect in one class's scores, for PSDS."""

from __future__ import annotations

import numpy as np


def all_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every run that some threshold gives: (start, stop) and (appears, merges) rows.

    A run appears when the threshold falls to its lowest score, and merges into a longer run when
    the threshold falls to the higher of the two scores beside it. Frames of -1 are in no run.
    """
    padded = np.concatenate([[-1], values, [-1]], dtype=values.dtype)
    # A run is identified by its lowest frame, or the first of several equal ones.
    before = _nearest_before(padded, np.less_equal)
    after = len(padded) - 1 - _nearest_before(padded[::-1], np.less)[::-1]
    is_first = padded[before] < padded
    before, after = before[is_first], after[is_first]
    merges = np.maximum(padded[before], padded[after])
    return np.column_stack([before, after - 1]), np.column_stack([padded[is_first], merges])


def _nearest_before(values: np.ndarray, is_lower: np.ufunc) -> np.ndarray:
    """Return the index of the nearest lower value before each one above -1.

    All positions are searched at once in a binary tree of minima: up, until a block to the left
    has a lower value, and then down into that block.
    """
    nearest = np.arange(len(values))
    searching = np.flatnonzero(values > -1)
    levels: list[np.ndarray] = []
    stopped = []
    minima = values
    while len(searching):
        block = searching >> len(levels)
        has_lower = (block & 1 == 1) & is_lower(minima[block - 1], values[searching])
        stopped.append(searching[has_lower])
        searching = searching[~has_lower]
        levels.append(minima)
        minima = np.minimum.reduceat(minima, np.arange(0, len(minima), 2))
    found = block = searching
    for level in reversed(range(len(levels))):
        block = 2 * block + is_lower(levels[level][2 * block + 1], values[found])
        found = np.concatenate([found, stopped[level]])
        block = np.concatenate([block, (stopped[level] >> level) - 1])
    nearest[found] = block
    return nearest
