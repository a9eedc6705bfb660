"""Finding one class's events in its frames' scores."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._core import Event, Label
from .._utils import TOLERANCE
from ._buffer import FrameBuffer
from ._excerpt import ScoreExcerpt
from ._signals import half_width, moving_max, moving_median, runs, smoothed
from ._summary import EventSummary
from ._tracks import locate, locate_ongoing

LOWEST_SCORE = 0.01  # below it, a score's shape is noise, and no frame belongs to an event
BOUT_SECONDS = 2.0  # on either side
MAX_BOUT_GAIN = 2.5  # so that a low threshold doesn't keep every ripple beside a clear event
ROUNDING = 1e-6  # by which a smoothed score may exceed the scores around it
_FORECAST_SECONDS = 0.2  # of the latest scores, which stand in for those still to come

Run = tuple[int, int]  # the first frame, and the one after the last


class Decoding(NamedTuple):
    """How one class's scores become events. Durations are seconds, and frequencies are Hz.

    With an `edge_level`, a frame is active if its score exceeds that share of the highest score
    within `peak_reach`. The threshold then only keeps or drops whole events, by their peak. With
    an `edge_level` of 0, a frame is active if its score exceeds the threshold.

    Many sounds come in bouts, so a doubtful one is likelier beside a clear one. With an
    `edge_level`, an event's score is the geometric mean of its peak and of the highest score within
    `BOUT_SECONDS`, in which the latter has the share `bout_weight`.

    With a `confirmation`, a stream announces a start once the unsmoothed scores have exceeded the
    threshold for that long. That changes no final event.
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
    bout_weight: float = 0.0
    confirmation: float = 0.0


SETTINGS = (*Decoding._fields[:5], "median_filter")  # those that are a detector's parameters


class ThresholdDecoder:
    """Smooths, finds the active frames, closes short gaps, then drops short events.

    Telling sources apart takes all the frames in which their class is active, so those can't be
    summarized. To bound memory, such a stretch is cut after `longest_located` seconds. If that is
    finite, events without directions are cut too, since an array may locate them later.
    """

    def __init__(
        self,
        column: int,
        label: Label,
        settings: Decoding,
        rate: float,
        log_odds: bool,
        longest_located: float,
    ) -> None:
        self._column, self._label, self._settings = column, label, settings
        self._log_odds = log_odds
        # From here on, everything is in frames.
        self._smoothing, self._longest_located = rate * settings.smoothing, rate * longest_located
        self._min_gap = max(1, rate * (settings.min_gap - TOLERANCE))
        self._min_length = rate * (settings.min_duration - TOLERANCE)
        # A peak reaches past any gap that is closed, or faint scores nearby would join its event.
        widest_gap = int(rate * (settings.min_gap - TOLERANCE))
        reach = max(round(rate * settings.peak_reach), widest_gap + 2)
        self._reach = reach if settings.edge_level else 0
        self._median_half = half_width(rate * settings.median_filter)
        self._filter_reach = self._median_half + half_width(self._smoothing)
        has_bouts = settings.edge_level and settings.bout_weight
        self._bout_reach = round(rate * BOUT_SECONDS) if has_bouts else 0
        #: Frames on either side that an event's score depends on.
        self.score_reach = self._filter_reach + self._bout_reach
        self._context = self._filter_reach + max(self._reach, self._bout_reach)
        self._n_forecast = min(self._filter_reach + 1, math.ceil(rate * _FORECAST_SECONDS))
        self._n_confirming = max(0, math.ceil(rate * (settings.confirmation - TOLERANCE)))
        #: Frames past its end after which an event is known to have ended.
        self.lookahead = self._context + max(1, rate * settings.min_gap)
        self._smoothed = FrameBuffer()  # final scores, as far back as an event still needs them
        self._open: Run | None = None  # the last run, if it may go on
        self._summary: EventSummary | None = None  # of that run

    @property
    def first_needed(self) -> int:
        """The first frame of scores that a later `push` reads."""
        return min(self._smoothed.first, self._smoothed.stop - self._context)

    @property
    def first_undecided(self) -> int:
        """The first frame that may be in an event which hasn't been returned."""
        return self._open[0] if self._open else self._smoothed.stop

    def push(self, excerpt: ScoreExcerpt, last: bool) -> list[Event]:
        """Take the scores so far, and return the new events that later ones can't change."""
        known = excerpt.stop - (0 if last else self._context)
        if known <= self._smoothed.stop and not last:
            return []
        values, found = self._new_frames(excerpt, known)
        self._smoothed.append({"values": values})
        if self._longest_located < math.inf:
            found = [part for run in found for part in self._cut(*run)]
        may_go_on = found and not last and known - found[-1][1] < self._min_gap
        self._open = found.pop() if may_go_on else None
        events = [
            event
            for start, stop in self._without_faint(found)
            if stop - start >= self._min_length
            for event in self._events(excerpt, start, stop)
        ]
        self._hold(excerpt)
        return events

    def ongoing(self, excerpt: ScoreExcerpt, heard_until: float | None) -> list[Event]:
        """Return the events in progress after a `push`, judged from the scores so far.

        Smoothing needs scores that are still to come. The lowest of the latest ones stands in for
        them, so that a brief spike starts no event. For an event that is already under way, and was
        last heard at `heard_until`, the highest does, so that a brief dip doesn't end it.
        """
        if heard_until is not None:
            values, run = self._last_run(excerpt, np.max, self._n_forecast)
            if run and excerpt.start_time(run[0]) < heard_until:
                return self._provisional(excerpt, values, *run)
        values, run = self._last_run(excerpt, np.min, self._n_confirming or self._n_forecast)
        if run and run[1] - run[0] >= self._min_length:
            return self._provisional(excerpt, values, *run)
        return []

    def _new_frames(
        self, excerpt: ScoreExcerpt, stop: int, forecast: float | None = None
    ) -> tuple[np.ndarray, list[Run]]:
        """Smooth the frames after the final ones, up to `stop`. Also return all unreturned runs."""
        settings, start = self._settings, self._smoothed.stop
        found = [self._open] if self._open else []
        if stop <= start:
            return np.empty(0), found
        first = max(0, start - self._context)
        values = excerpt.between("values", first, excerpt.stop)[:, self._column]
        if forecast is not None:
            values = np.concatenate([values, np.full(self._filter_reach, forecast)])
        values = smoothed(moving_median(values, self._median_half), self._smoothing, self._log_odds)
        if forecast is not None and self._n_confirming:
            latest = values[max(0, stop - first - self._n_confirming) :]
            np.maximum(latest, forecast, out=latest)
        level: float | np.ndarray = settings.threshold
        if settings.edge_level:
            level = np.maximum(LOWEST_SCORE, settings.edge_level * moving_max(values, self._reach))
        new = slice(start - first, stop - first)
        later = [(start + a, start + b) for a, b in runs((values > level)[new], self._min_gap)]
        if found and later and later[0][0] - found[0][1] < self._min_gap:
            later[0] = found.pop()[0], later[0][1]
        if self._bout_reach:
            weight = settings.bout_weight
            values = values.clip(0)
            raised = values ** (1 - weight) * moving_max(values, self._bout_reach) ** weight
            values = np.minimum(raised, MAX_BOUT_GAIN * values)
        return values[new], found + later

    def _cut(self, start: int, stop: int) -> list[Run]:
        size = math.ceil(self._longest_located)
        return [(first, min(first + size, stop)) for first in range(start, stop, size)]

    def _hold(self, excerpt: ScoreExcerpt) -> None:
        """Summarize the run that may go on, and forget the frames that it doesn't need."""
        if self._open is None:
            self._summary = None
            self._smoothed.forget(self._smoothed.stop)
        else:
            self._summary = self._summarize(excerpt, *self._open, self._summary)
            self._smoothed.forget(self._open[0 if self._keeps_frames(excerpt) else 1])

    def _keeps_frames(self, excerpt: ScoreExcerpt) -> bool:
        return excerpt.has_directions or self._longest_located < math.inf

    def _without_faint(self, found: list[Run]) -> list[Run]:
        """For speed, drop the runs that stay below the threshold, which most do."""
        if len(found) < 2:
            return found
        first, *others = found  # the first may have frames that are only summarized
        values = self._smoothed.between(others[0][0], others[-1][1])["values"]
        peaks = np.maximum.reduceat(values, np.ravel(others)[:-1] - others[0][0])[::2]
        return [first, *compress(others, peaks >= self._settings.threshold - ROUNDING)]

    def _events(self, excerpt: ScoreExcerpt, start: int, stop: int) -> list[Event]:
        """Return an event for each source in one run of active frames."""
        earlier = None if self._keeps_frames(excerpt) else self._summary
        sources = locate(excerpt, self._column, start, stop)
        summaries = [(self._summarize(excerpt, a, b, earlier), place) for a, b, place in sources]
        return [
            summary.event(excerpt, self._label, place, self._settings)
            for summary, place in summaries
            if self._is_kept(summary)
        ]

    def _is_kept(self, summary: EventSummary) -> bool:
        return not self._settings.edge_level or round(summary.peak, 6) > self._settings.threshold

    def _summarize(
        self, excerpt: ScoreExcerpt, start: int, stop: int, earlier: EventSummary | None
    ) -> EventSummary:
        """Summarize a run's final frames, going on from an earlier summary if it is this run's."""
        summary = earlier if earlier and earlier.start == start else EventSummary(excerpt, start)
        values = self._smoothed.between(summary.stop, stop)["values"]
        summary.add(excerpt, values, self._settings.threshold)
        return summary

    def _last_run(
        self, excerpt: ScoreExcerpt, choose: Callable[[np.ndarray], float], n_latest: int
    ) -> tuple[np.ndarray, Run | None]:
        """Return the provisional scores of the latest frames, and the run that may go on there."""
        now = excerpt.stop
        latest = excerpt.between("values", now - n_latest, now)[:, self._column]
        values, found = self._new_frames(excerpt, now, choose(latest))
        return values, found[-1] if found and now - found[-1][1] < self._min_gap else None

    def _provisional(
        self, excerpt: ScoreExcerpt, values: np.ndarray, start: int, stop: int
    ) -> list[Event]:
        """Describe a run whose frames after the final ones have the smoothed scores `values`."""
        known, summary = self._smoothed.stop, self._summary
        if summary and summary.start == start:
            gap = self._smoothed.between(summary.stop, known)["values"]
            summary, values = copy.copy(summary), np.concatenate([gap, values])
        else:
            summary, values = EventSummary(excerpt, start), values[start - known :]
        summary.add(excerpt, values[: stop - summary.stop], self._settings.threshold)
        if not self._is_kept(summary):
            return []
        events = []
        for first, _, place in locate_ongoing(excerpt, self._column, start, stop):
            event = summary.event(excerpt, self._label, place, self._settings)
            is_later = first > start
            events.append(replace(event, onset=excerpt.start_time(first)) if is_later else event)
        return events
