"""Decoding scores as they arrive, into the events that `decode` finds in all of them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import Event, Label
from ._bounds import BACKGROUND_SECONDS, band_power, bounds_from
from ._decoding import Decoding, describe, frame_limits, half_width, smoothed
from ._scorers import excerpt
from ._signals import runs
from ._stages import Chain, Ensemble
from ._tape import Tape, Tapes
from ._windows import Outputs

_HELD_FRAMES = 1024  # of an event that goes on; earlier ones are only summed


@dataclass
class _Sums:
    """What is needed of an event's frames from `start` on."""

    start: int
    before: Any
    power: Any = 0.0
    score: float = 0.0
    peak: float = 0.0
    n_active: int = 0

    def add(self, scores: np.ndarray, levels: np.ndarray | None) -> None:
        self.score += scores.sum()
        self.peak = max(self.peak, scores.max(initial=0))
        self.n_active += len(scores)
        if levels is not None:
            self.power += band_power(levels).sum(axis=0, dtype=float)


@dataclass
class _Class:
    """One class's smoothed scores, from its first frame that may still belong to an event."""

    column: int
    settings: Decoding
    smooth: Tape
    sums: _Sums | None = None


class Follower:
    """Returns each event once no later score can change it.

    Sources are told apart from all the frames of their class's activity, so sums won't do for
    them. That activity is cut after `longest_located` seconds.
    """

    def __init__(
        self,
        stages: Chain | Ensemble,
        settings: Mapping[Label, Decoding],
        log_odds: bool,
        longest_located: float = math.inf,
    ) -> None:
        self.stages, self.log_odds, self.rate = stages, log_odds, stages.frame_rate
        self._longest = longest_located * self.rate
        self._background = round(BACKGROUND_SECONDS * self.rate)
        self._classes = [_Class(k, settings[c], Tape()) for k, c in enumerate(stages.classes)]
        self._outputs = Tapes()

    @property
    def lookahead(self) -> float:
        """Seconds of scores past its offset after which an event is known to have ended."""
        waits = (self._half(c) + max(1, c.settings.min_gap * self.rate) for c in self._classes)
        return (max(waits, default=0) + 0.5) / self.rate

    def push(self, outputs: Outputs, duration: float, *, last: bool = False) -> list[Event]:
        """Take the next frames. `duration` is the seconds of audio so far."""
        self._outputs.append(outputs)
        events = []
        for own in self._classes:
            self._smooth(own, last)
            events += self._ended(own, duration, last)
        needed = (
            min(c.smooth.first - self._background, c.smooth.stop - self._half(c))
            for c in self._classes
        )
        self._outputs.forget(min(needed, default=self._outputs.stop))
        return events

    def _half(self, own: _Class) -> int:
        return half_width(own.settings.smoothing * self.rate)

    def _smooth(self, own: _Class, last: bool) -> None:
        half, known = self._half(own), self._outputs.stop
        start, stop = own.smooth.stop, known - (0 if last else half)
        if stop > start:
            first = max(0, start - half)
            values = self._outputs["values"].between(first, known)[:, own.column].clip(0, 1)
            smooth = smoothed(values, own.settings.smoothing * self.rate, self.log_odds)
            own.smooth.append(smooth[start - first : stop - first])

    def _ended(self, own: _Class, duration: float, last: bool) -> list[Event]:
        first, known = own.smooth.first, own.smooth.stop
        gap, shortest = frame_limits(own.settings, self.rate)
        active = own.smooth.between(first, known) > own.settings.threshold
        is_located = bool(self._outputs.keys() & {"directions", "peaks"})
        events = []
        for start, stop in runs(active, gap) if active.any() else []:
            start, stop = first + start, first + stop
            goes_on = not last and (stop == known or known - stop < gap)
            if goes_on and is_located and stop - start > self._longest:
                events += self._described(own, start, stop - 1, duration)
                start = stop - 1
            elif goes_on and not is_located and stop - start > _HELD_FRAMES:
                self._sum(own, start, stop - 1)
                start = stop - 1
            if goes_on:
                own.smooth.forget(start)
                return events
            if stop - (own.sums.start if own.sums else start) >= shortest:
                events += self._described(own, start, stop, duration)
            own.sums = None
        own.smooth.forget(known)
        return events

    def _described(self, own: _Class, start: int, stop: int, duration: float) -> list[Event]:
        origin = max(0, start - self._background)
        scores = excerpt(self.stages, self._outputs.between(origin, stop + 1), duration)
        smooth = own.smooth.between(start, stop)
        events = describe(
            scores, own.column, smooth, own.settings.threshold, start - origin, origin
        )
        if own.sums is None:
            return events
        sums = self._sum(own, start, stop)
        power, edges = sums.power / (stop - sums.start), self.stages.band_edges
        whole = replace(
            events[0],
            onset=scores.frame_edges(sums.start)[0],
            score=round(sums.score / sums.n_active, 6),
            peak_score=round(sums.peak, 6),
            **({} if edges is None else bounds_from(power, sums.before, edges)),
        )
        return [whole]

    def _sum(self, own: _Class, start: int, stop: int) -> _Sums:
        if own.sums is None:
            own.sums = _Sums(start, self._levels(max(0, start - self._background), start))
        smooth = own.smooth.between(start, stop)
        own.sums.add(smooth[smooth > own.settings.threshold], self._levels(start, stop))
        return own.sums

    def _levels(self, start: int, stop: int) -> np.ndarray | None:
        tape = self._outputs.get("levels")
        return tape.between(start, stop).copy() if tape else None
