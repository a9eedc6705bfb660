"""Describing an event from its frames: its times, its scores and the band that it fills."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core import Event, Label
from ._excerpt import ScoreExcerpt
from ._tracks import Place

if TYPE_CHECKING:
    from ._thresholding import Decoding

BACKGROUND_SECONDS = 2.0  # before the event; waiting for what follows it would delay a stream
_RANGE_DB = 20.0
_LEAST_RISE_DB = 3.0


class EventSummary:
    """Running totals over an event's frames, so that a stream needn't keep those of a long one."""

    def __init__(self, excerpt: ScoreExcerpt, start: int) -> None:
        self.start = self.stop = start
        self._onset, self._background = excerpt.start_time(start), None
        if "levels" in excerpt.outputs:
            first = start - round(BACKGROUND_SECONDS * excerpt.frame_rate)
            if len(before := excerpt.between("levels", first, start)) >= 3:
                self._background = np.sort(before.astype(np.float32), axis=0)[len(before) // 3]
        self._power: np.ndarray | float = 0.0
        self.peak = self._score = self._n_scored = 0.0

    def add(self, excerpt: ScoreExcerpt, scores: np.ndarray, threshold: float) -> None:
        """Take the next frames' smoothed scores. Gaps below the threshold don't count."""
        if len(scores) == 0:
            return
        if "levels" in excerpt.outputs:
            levels = excerpt.between("levels", self.stop, self.stop + len(scores))
            power = np.exp(levels.astype(np.float32) * np.float32(np.log(10) / 10))
            self._power = self._power + power.sum(axis=0, dtype=float)  # a copy may share it
        self.stop += len(scores)
        peak = float(scores.max())
        scores = scores[scores > threshold] if peak > threshold else scores
        self._score, self.peak = self._score + float(scores.sum()), max(self.peak, peak)
        self._n_scored += len(scores)

    def event(self, excerpt: ScoreExcerpt, label: Label, place: Place, settings: Decoding) -> Event:
        low = high = None
        if "levels" in excerpt.outputs and excerpt.band_edges is not None:
            power = np.divide(self._power, self.stop - self.start)
            low, high = frequency_bounds(power, self._background, excerpt.band_edges, settings)
        score = self.peak if settings.edge_level else self._score / self._n_scored
        return Event(
            self._onset,
            excerpt.start_time(self.stop),
            label,
            score=round(score, 6),
            peak_score=round(self.peak, 6),
            low_frequency=low,
            high_frequency=high,
            **place,
        )


def frequency_bounds(
    power: np.ndarray, background: np.ndarray | None, edges: np.ndarray, settings: Decoding
) -> tuple[float, float]:
    """Return the outer edges of the bands whose mean `power` rose well above the background.

    Only the class's bands are looked at, since other sounds may rise at the same time.
    """
    during = 10 * np.log10(power + 1e-30)
    rise = during - np.sort(during)[len(during) // 2]
    # A sound that was already going on shows only against the neighbouring bands.
    if background is not None and (during - background).max() > _LEAST_RISE_DB:
        rise = during - background
    lowest, highest = settings.low_frequency, settings.high_frequency or np.inf
    is_inside = (edges[1:] > lowest + 0.01) & (edges[:-1] < highest - 0.01)
    rise = np.where(is_inside | ~is_inside.any(), rise, -np.inf)
    peak = rise.max()
    bands = np.flatnonzero(rise >= min(peak, max(peak / 2, peak - _RANGE_DB)))
    return round(float(edges[bands[0]]), 1), round(float(edges[bands[-1] + 1]), 1)
