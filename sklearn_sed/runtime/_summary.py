"""Describing an event from its frames: its times, its scores and the band that it fills."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._core import Event, FrameScores, Label
from ._tracks import Place

if TYPE_CHECKING:
    from ._thresholding import Decoding

BACKGROUND_SECONDS = 2.0  # before the event; waiting for what follows it would delay a stream
_RANGE_DB = 20.0
_LEAST_RISE_DB = 3.0


@dataclass
class ScoreExcerpt:
    """A recording's scores from the frame `origin` on. Frames are numbered as in the whole."""

    scores: FrameScores
    origin: int = 0

    @property
    def stop(self) -> int:
        return self.origin + len(self.scores.values)

    @cached_property
    def _edges(self) -> np.ndarray:
        return self.scores.frame_edges(self.origin)

    def start_time(self, frame: int) -> float:
        return self._edges[frame - self.origin]

    def levels(self, start: int, stop: int) -> np.ndarray | None:
        levels = self.scores.levels
        return None if levels is None else levels[max(0, start - self.origin) : stop - self.origin]


class EventSummary:
    """Running totals over an event's frames, so that a stream needn't keep those of a long one."""

    def __init__(self, excerpt: ScoreExcerpt, start: int) -> None:
        self.start = self.stop = start
        self._onset, self._band_edges = excerpt.start_time(start), excerpt.scores.band_edges
        background = round(BACKGROUND_SECONDS * excerpt.scores.frame_rate)
        self._levels_before = excerpt.levels(start - background, start)
        self._power: np.ndarray | float = 0.0
        self._score = self._peak = self._n_scored = 0.0

    def add(self, excerpt: ScoreExcerpt, scores: np.ndarray, threshold: float) -> None:
        """Take the next frames' smoothed scores. Gaps below the threshold don't count."""
        levels = excerpt.levels(self.stop, self.stop + len(scores))
        if levels is not None:
            power = np.exp(levels.astype(np.float32) * np.float32(np.log(10) / 10))
            self._power += power.sum(axis=0, dtype=float)
        self.stop += len(scores)
        peak = scores.max()
        scores = scores[scores > threshold] if peak > threshold else scores
        self._score, self._peak = self._score + scores.sum(), max(self._peak, peak)
        self._n_scored += len(scores)

    def event(self, excerpt: ScoreExcerpt, label: Label, place: Place, settings: Decoding) -> Event:
        low = high = None
        if self._levels_before is not None and self._band_edges is not None:
            power = np.divide(self._power, self.stop - self.start)
            low, high = frequency_bounds(power, self._levels_before, self._band_edges, settings)
        score = self._peak if settings.edge_level else self._score / self._n_scored
        return Event(
            self._onset,
            excerpt.start_time(self.stop),
            label,
            score=round(score, 6),
            peak_score=round(self._peak, 6),
            low_frequency=low,
            high_frequency=high,
            **place,
        )


def frequency_bounds(
    power: np.ndarray, levels_before: np.ndarray, edges: np.ndarray, settings: Decoding
) -> tuple[float, float]:
    """Return the outer edges of the bands whose mean `power` rose well above the earlier levels.

    Only the class's bands are looked at, since other sounds may rise at the same time.
    """
    during = 10 * np.log10(power + 1e-30)
    rise = during - np.sort(during)[len(during) // 2]
    if len(levels_before) >= 3:
        before = np.sort(levels_before.astype(np.float32), axis=0)[len(levels_before) // 3]
        # A sound that was already going on shows only against the neighbouring bands.
        rise = during - before if (during - before).max() > _LEAST_RISE_DB else rise
    lowest, highest = settings.low_frequency, settings.high_frequency or np.inf
    is_inside = (edges[1:] > lowest + 0.01) & (edges[:-1] < highest - 0.01)
    rise = np.where(is_inside | ~is_inside.any(), rise, -np.inf)
    peak = rise.max()
    bands = np.flatnonzero(rise >= min(peak, max(peak / 2, peak - _RANGE_DB)))
    return round(edges[bands[0]], 1), round(edges[bands[-1] + 1], 1)
