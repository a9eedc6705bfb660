"""The band that a detected sound fills."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import FrameScores

BACKGROUND_SECONDS = 2.0  # before the event; what follows it would delay a stream
_RANGE_DB = 20.0
_LEAST_RISE_DB = 3.0


def frequency_bounds(scores: FrameScores, first: int, last: int) -> dict[str, Any]:
    """Return the outer edges of the bands that rise well above what they held before the event."""
    if scores.levels is None or scores.band_edges is None:
        return {}
    before = scores.levels[max(0, first - round(BACKGROUND_SECONDS * scores.frame_rate)) : first]
    power = band_power(scores.levels[first:last]).mean(axis=0, dtype=float)
    return bounds_from(power, before, scores.band_edges)


def band_power(levels: np.ndarray) -> np.ndarray:
    return np.exp(levels.astype(np.float32) * np.float32(np.log(10) / 10))


def bounds_from(power: np.ndarray, before: np.ndarray, edges: np.ndarray) -> dict[str, Any]:
    """Return the bounds for an event's mean power in each band, and the levels before it."""
    during = 10 * np.log10(power + 1e-30)
    rise = during - np.sort(during)[len(during) // 2]
    if len(before) >= 3:
        change = during - np.sort(before.astype(np.float32), axis=0)[len(before) // 3]
        # A sound that was already going on shows only against the neighbouring bands.
        rise = change if change.max() > _LEAST_RISE_DB else rise
    peak = rise.max()
    bands = np.flatnonzero(rise >= min(peak, max(peak / 2, peak - _RANGE_DB)))
    low, high = edges[bands[0]], edges[bands[-1] + 1]
    return {"low_frequency": round(low, 1), "high_frequency": round(high, 1)}
