"""Smoothing a series, and finding its runs."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._utils import TOLERANCE

_SORTED_AT_ONCE = 2**20  # values; it bounds the memory that a median takes


def moving_mean(values: np.ndarray, half: int) -> np.ndarray:
    """Average over `half` entries on either side, along the first axis; the ends repeat."""
    extended = values.take(np.arange(-half - 1, len(values) + half), axis=0, mode="clip")
    totals = np.cumsum(extended, axis=0, dtype=float)
    return (totals[2 * half + 1 :] - totals[: len(values)]) / (2 * half + 1)


def half_width(frames: float) -> int:
    """Return how many frames on either side are used in smoothing over this many."""
    return int(frames / 2 + TOLERANCE)


def smoothed(values: np.ndarray, frames: float, log_odds: bool) -> np.ndarray:
    """Average scores, or their log odds, over about this many frames of the first axis."""
    values, half = values.astype(float), min(half_width(frames), len(values))
    if half == 0:
        return values
    if not log_odds:
        return moving_mean(values, half).clip(0, 1)
    values = values.clip(1e-7, 1 - 1e-7)
    return 1 / (1 + np.exp(-moving_mean(np.log(values / (1 - values)), half)))


def moving_median(values: np.ndarray, half: int) -> np.ndarray:
    """Return the median of a series over `half` entries on either side; the ends are mirrored."""
    if (half := min(half, len(values))) == 0:
        return values
    windows = sliding_window_view(np.pad(values, half, mode="symmetric"), 2 * half + 1)
    medians, step = np.empty_like(values), 1 + _SORTED_AT_ONCE // (2 * half + 1)
    for start in range(0, len(values), step):
        medians[start : start + step] = np.partition(windows[start : start + step], half)[:, half]
    return medians


def moving_max(values: np.ndarray, half: int) -> np.ndarray:
    """Return the maximum of a series over `half` entries on either side."""
    padded = np.concatenate([values[:1].repeat(half), values, values[-1:].repeat(half)])
    return sliding_max(padded, 2 * half + 1)


def sliding_max(values: np.ndarray, width: int) -> np.ndarray:
    """Return the maximum of each `width` consecutive entries of a series."""
    result, covered = values, 1
    while (step := min(covered, width - covered)) > 0:  # the window doubles each time
        result, covered = np.maximum(result[step:], result[:-step]), covered + step
    return result


def runs(active: np.ndarray, min_gap: float = 0, min_length: float = 0) -> list[tuple[int, int]]:
    """Return the (start, stop) of true stretches, closing short gaps, then dropping short runs."""
    if not active.any():
        return []
    padded = np.concatenate([[False], active, [False]])
    changes = np.flatnonzero(padded[1:] != padded[:-1])
    start, stop = changes[::2], changes[1::2]
    if len(start) > 1:
        apart = start[1:] - stop[:-1] >= min_gap
        start, stop = start[np.append(True, apart)], stop[np.append(apart, True)]
    kept = stop - start >= min_length
    return list(zip(start[kept].tolist(), stop[kept].tolist(), strict=True))
