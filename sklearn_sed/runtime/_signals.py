"""Smoothing a series, and finding its runs."""

from __future__ import annotations

import numpy as np


def moving_mean(values: np.ndarray, half: int) -> np.ndarray:
    """Average over `half` entries on either side, along the first axis; the ends repeat."""
    extended = values.take(np.arange(-half - 1, len(values) + half), axis=0, mode="clip")
    totals = np.cumsum(extended, axis=0, dtype=float)
    return (totals[2 * half + 1 :] - totals[: len(values)]) / (2 * half + 1)


def runs(active: np.ndarray, min_gap: float = 0, min_length: float = 0) -> list[tuple[int, int]]:
    """Return the (start, stop) of true stretches, closing short gaps, then dropping short runs."""
    changes = np.flatnonzero(np.diff(active, prepend=False, append=False))
    if len(changes) == 0:
        return []
    start, stop = changes[::2], changes[1::2]
    apart = start[1:] - stop[:-1] >= min_gap
    start, stop = start[np.append(True, apart)], stop[np.append(apart, True)]
    kept = stop - start >= min_length
    return list(zip(start[kept].tolist(), stop[kept].tolist(), strict=True))
