"""Finding one class's events in its frames' scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import Event
from .._utils import TOLERANCE
from ._buffer import FrameBuffer
from ._signals import half_width, moving_max, moving_median, runs, smoothed
from ._summary import EventSummary, ScoreExcerpt
from ._tracks import locate

_HELD_FRAMES = 1024  # of an event that goes on; earlier ones are only summarized
LOWEST_SCORE = 0.01  # below it, a score's shape is noise, and no frame belongs to an event


class Decoding(NamedTuple):
    """How one class's scores become events. Durations are seconds, and frequencies are Hz.

    With an `edge_level`, a frame is active if its score exceeds that share of the highest score
    within `peak_reach`. The threshold then only keeps or drops whole events, by their peak. With
    an `edge_level` of 0, a frame is active if its score exceeds the threshold.
    """

    threshold: float
    smoothing: float
    min_duration: float
    min_gap: float
    edge_level: float = 0.0
    peak_reach: float = 0.0
    # The class's band, which an event's frequency bounds stay within.
    low_frequency: float = 0.0
    high_frequency: float | None = None
    median_filter: float = 0.0  # it comes before the smoothing


SETTINGS = (*Decoding._fields[:5], "median_filter")  # those that are a detector's parameters


class ThresholdDecoder:
    """Smooths, finds the active frames, closes short gaps, then drops short events.

    Telling sources apart takes all the frames in which their class is active, so those can't be
    summarized. To bound memory, such a stretch is cut after `longest_located` seconds. If that is
    finite, events without directions are cut too, since an array may locate them later.
    """

    def __init__(
        self, column: int, settings: Decoding, rate: float, log_odds: bool, longest_located: float
    ) -> None:
        self._column, self._settings, self._log_odds = column, settings, log_odds
        # From here on, everything is in frames.
        self._smoothing, self._longest_located = rate * settings.smoothing, rate * longest_located
        self._min_gap = rate * (settings.min_gap - TOLERANCE)
        self._min_length = rate * (settings.min_duration - TOLERANCE)
        # A peak reaches past any gap that is closed, or faint scores nearby would join its event.
        reach = max(round(rate * settings.peak_reach), int(self._min_gap) + 2)
        self._reach = reach if settings.edge_level else 0
        self._median_half = half_width(rate * settings.median_filter)
        self._context = self._median_half + half_width(self._smoothing) + self._reach
        #: Frames past its end after which an event is known to have ended.
        self.lookahead = self._context + max(1, rate * settings.min_gap)
        # Scores and activity, from the first frame that may still be in an event.
        self._smoothed = FrameBuffer()
        self._summary: EventSummary | None = None  # of a long event's frames before that one

    @property
    def first_needed(self) -> int:
        """The first frame of scores that a later `push` reads."""
        return min(self._smoothed.first, self._smoothed.stop - self._context)

    def push(self, excerpt: ScoreExcerpt, last: bool) -> list[Event]:
        """Take the scores so far, and return the new events that later ones can't change."""
        self._smooth(excerpt, last)
        first, known = self._smoothed.first, self._smoothed.stop
        events: list[Event] = []
        active = self._smoothed.held().get("active", np.empty(0, bool))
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
        context, settings = self._context, self._settings
        start, stop = self._smoothed.stop, excerpt.stop - (0 if last else context)
        if stop > start:
            first = max(0, start - context)
            values = excerpt.scores.values[first - excerpt.origin :, self._column]
            values = moving_median(values, self._median_half)
            values = smoothed(values, self._smoothing, self._log_odds)
            level: float | np.ndarray = settings.threshold
            if settings.edge_level:
                peaks = moving_max(values, self._reach)
                level = np.maximum(LOWEST_SCORE, settings.edge_level * peaks)
            new = slice(start - first, stop - first)
            self._smoothed.append({"values": values[new], "active": (values > level)[new]})

    def _hold(self, excerpt: ScoreExcerpt, start: int, stop: int) -> list[Event]:
        """Keep a run that may go on. Of a long one, keep only the last frame."""
        events = []
        has_directions = excerpt.scores.directions is not None or excerpt.scores.peaks is not None
        if not has_directions and self._longest_located == np.inf:
            if stop - start > _HELD_FRAMES:
                self._summary, start = self._summarize(excerpt, start, stop - 1), stop - 1
        elif stop - start > self._longest_located:
            events, start = self._events(excerpt, start, stop - 1), stop - 1
        self._smoothed.forget(start)
        return events

    def _events(self, excerpt: ScoreExcerpt, start: int, stop: int) -> list[Event]:
        """Return an event for each source in one run of active frames."""
        label, threshold = excerpt.scores.classes[self._column], self._settings.threshold
        if (
            self._summary is None
            and self._smoothed.between(start, stop)["values"].max() < threshold - 1e-6
        ):
            return []  # only for speed: most runs are faint
        sources = locate(excerpt.scores, self._column, start, stop, excerpt.origin)
        events = [
            self._summarize(excerpt, first, last).event(excerpt, label, place, self._settings)
            for first, last, place in sources
        ]
        return [e for e in events if not self._settings.edge_level or (e.score or 0) > threshold]

    def _summarize(self, excerpt: ScoreExcerpt, start: int, stop: int) -> EventSummary:
        summary = self._summary or EventSummary(excerpt, start)
        summary.add(
            excerpt, self._smoothed.between(start, stop)["values"], self._settings.threshold
        )
        return summary
