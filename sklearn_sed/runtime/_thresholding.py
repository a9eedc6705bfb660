"""Finding one class's events by thresholding its frames' scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import Event
from .._utils import TOLERANCE
from ._buffer import FrameBuffer
from ._signals import half_width, runs, smoothed
from ._summary import EventSummary, ScoreExcerpt
from ._tracks import locate

_HELD_FRAMES = 1024  # of an event that goes on; earlier ones are only summarized


class Decoding(NamedTuple):
    """How one class's scores become events. All but the threshold are seconds."""

    threshold: float
    smoothing: float
    min_duration: float
    min_gap: float


class ThresholdDecoder:
    """Smooths, thresholds, closes short gaps, then drops short events.

    Telling sources apart takes all the frames in which their class is active, so those can't be
    summarized. To bound memory, such a stretch is cut after `longest_located` seconds.
    """

    def __init__(
        self, column: int, settings: Decoding, rate: float, log_odds: bool, longest_located: float
    ) -> None:
        self._column, self._threshold, self._log_odds = column, settings.threshold, log_odds
        # From here on, everything is in frames.
        self._smoothing, self._longest_located = rate * settings.smoothing, rate * longest_located
        self._min_gap = rate * (settings.min_gap - TOLERANCE)
        self._min_length = rate * (settings.min_duration - TOLERANCE)
        #: Frames past its end after which an event is known to have ended.
        self.lookahead = half_width(self._smoothing) + max(1, rate * settings.min_gap)
        self._smoothed = FrameBuffer()  # from the first frame that may still be in an event
        self._summary: EventSummary | None = None  # of a long event's frames before that one

    @property
    def first_needed(self) -> int:
        """The first frame of scores that a later `push` reads."""
        return min(self._smoothed.first, self._smoothed.stop - half_width(self._smoothing))

    def push(self, excerpt: ScoreExcerpt, last: bool) -> list[Event]:
        """Take the scores so far, and return the new events that later ones can't change."""
        self._smooth(excerpt, last)
        first, known = self._smoothed.first, self._smoothed.stop
        events: list[Event] = []
        active = self._smoothed.held().get("values", np.empty(0)) > self._threshold
        for start, stop in runs(active, self._min_gap):
            start, stop = first + start, first + stop
            if not last and (stop == known or known - stop < self._min_gap):
                return events + self._hold(excerpt, start, stop)
            if stop - (self._summary.start if self._summary else start) >= self._min_length:
                events += self._events(excerpt, start, stop)
            self._summary = None
        self._smoothed.forget(known)
        return events

    def _smooth(self, excerpt: ScoreExcerpt, last: bool) -> None:
        half = half_width(self._smoothing)
        start, stop = self._smoothed.stop, excerpt.stop - (0 if last else half)
        if stop > start:
            first = max(0, start - half)
            values = excerpt.scores.values[first - excerpt.origin :, self._column]
            values = smoothed(values, self._smoothing, self._log_odds)
            self._smoothed.append({"values": values[start - first : stop - first]})

    def _hold(self, excerpt: ScoreExcerpt, start: int, stop: int) -> list[Event]:
        """Keep a run that may go on. Of a long one, keep only the last frame."""
        events = []
        if excerpt.scores.directions is None and excerpt.scores.peaks is None:
            if stop - start > _HELD_FRAMES:
                self._summary, start = self._summarize(excerpt, start, stop - 1), stop - 1
        elif stop - start > self._longest_located:
            events, start = self._events(excerpt, start, stop - 1), stop - 1
        self._smoothed.forget(start)
        return events

    def _events(self, excerpt: ScoreExcerpt, start: int, stop: int) -> list[Event]:
        """Return an event for each source in one run of active frames."""
        label = excerpt.scores.classes[self._column]
        sources = locate(excerpt.scores, self._column, start, stop, excerpt.origin)
        return [
            self._summarize(excerpt, first, last).event(excerpt, label, place)
            for first, last, place in sources
        ]

    def _summarize(self, excerpt: ScoreExcerpt, start: int, stop: int) -> EventSummary:
        summary = self._summary or EventSummary(excerpt, start)
        summary.add(excerpt, self._smoothed.between(start, stop)["values"], self._threshold)
        return summary
