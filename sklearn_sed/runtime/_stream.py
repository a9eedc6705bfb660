"""Detecting events in audio that is still arriving."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from .._audio import check_amplitude
from .._core import Event, Events, Label, Recording, in_time_order
from .._utils import MAX_TIME, array_localizer, check_number, final_detector
from ..exceptions import AudioError, InputError
from ._array import StreamingLocator
from ._changes import Change, ChangeTracker
from ._decoding import StreamingDecoder
from ._min_scores import is_above
from ._models import stages_of
from ._scorers import StreamingScorer
from ._stages import channels_of

LONGEST_LOCATED = 3600.0  # seconds; a source that goes on for longer is returned in parts


class Stream:
    """Takes audio in chunks of any size, and returns each event once it has ended.

    The events are those that the model's ``predict`` finds in the whole recording, with the
    decoding settings that it has now. Those in progress are in `active`. Memory doesn't grow with
    the audio. See :doc:`/live`.

    Parameters
    ----------
    model : fitted pipeline, or what :func:`load_onnx` returns
        Also a search, a tuner or an ensemble of pipelines, or an :class:`ArrayLocalizer`.
        The localizer needs an event's audio, so it returns one of over a minute in parts.
    sample_rate : int
        Of the audio to come, which is resampled as the model needs.
    interval : float, optional
        Seconds of audio to collect before computing. Less is sooner, and more is cheaper. By
        default one second, or more for a model that looks far ahead anyway. For a model with a
        ``latency``, it is about an eighth of that.
    min_scores : dict of float by label, optional
        Events that score lower are left out, as are those below an exported model's minimum.

    Attributes
    ----------
    latency : float
        An event has been returned once the audio reaches this many seconds past its offset.
        Sources of one class that overlap in time are returned together, after the last has ended.
    interval : float
        The interval in use.
    changes : list of Change
        The starts, ends and withdrawn starts that the last `push` or `close` found, in order.
    """

    def __init__(
        self,
        model: object,
        sample_rate: int,
        *,
        interval: float | None = None,
        min_scores: Mapping[Label, float] | None = None,
    ) -> None:
        self.sample_rate = Recording(np.empty(0), sample_rate).sample_rate
        stages, detector = stages_of(model), final_detector(model)
        self._min_scores = [
            getattr(detector, "min_scores_", {}),
            {} if min_scores is None else min_scores,
        ]
        self._scorer = StreamingScorer(stages, self.sample_rate, "The stream")
        settings, log_odds = detector.decoding_, detector.smooths_log_odds
        longest = LONGEST_LOCATED if detector.localizes else math.inf
        if localizer := array_localizer(model):
            longest = StreamingLocator.longest_event
        self._decoder = StreamingDecoder(
            stages.classes, stages.frame_rate, settings, log_odds, longest
        )
        interval = self._scorer.interval if interval is None else interval
        self.interval = check_number(interval, "interval", 0, 600)
        self.latency = self._scorer.lookahead(self._decoder.lookahead) + self.interval
        self._locator, self._scored_channels = None, slice(None)
        if localizer:
            self.latency = max(self.latency, StreamingLocator.lookahead + self.interval)
            self._locator = StreamingLocator(
                localizer.mic_positions, self.sample_rate, stages, settings, self.latency
            )
            self._scored_channels = slice(1 if channels_of(stages) == 1 else None)
        self._tracker = ChangeTracker()
        self.changes: list[Change] = []
        self._waiting: list[np.ndarray] = []
        self._n_channels = self._n_samples = self._n_computed = 0
        self._is_closed = False

    @property
    def duration(self) -> float:
        """Seconds of audio so far."""
        return self._n_samples / self.sample_rate

    @property
    def active(self) -> Events:
        """The events that have begun and not ended, each up to now.

        They are judged from the scores so far, so now and then one leaves and is never returned.
        While an event is here its onset stays the same, and its direction is the current one.
        """
        return in_time_order(
            started.announced(self._located(started.latest), self.duration)
            for started in self._tracker.active
        )

    def push(self, samples: ArrayLike) -> Events:
        """Add audio. A chunk that is refused leaves the stream as it was.

        Parameters
        ----------
        samples : array of shape (n,) or (channels, n)
            Integers are scaled to [-1, 1), as a file's samples would be.

        Returns
        -------
        Events
            Those that are now known to have ended. Times count from the stream's first sample.
        """
        chunk, self.changes = self._checked(samples), []
        if chunk.size == 0:
            return Events()
        self._n_channels = len(chunk)
        self._n_samples += chunk.shape[1]
        self._waiting.append(chunk.copy())  # a sound card reuses its buffer
        if self._n_samples - self._n_computed < self.interval * self.sample_rate:
            return Events()
        return self._compute(last=False)

    def close(self) -> Events:
        """End the audio.

        Returns
        -------
        Events
            All that haven't been returned. One that is still going on ends here.
        """
        self.changes = []
        if self._is_closed or not self._n_samples:
            self._is_closed = True
            return Events()
        self._waiting.append(np.empty((self._n_channels, 0), np.float32))
        return self._compute(last=True)

    def _checked(self, samples: ArrayLike) -> np.ndarray:
        if self._is_closed:
            raise InputError("This stream is closed, or has failed. Start a new Stream.")
        if np.size(samples) == 0:
            return np.empty((1, 0))
        chunk = np.atleast_2d(Recording(np.atleast_1d(samples), self.sample_rate).samples)
        if not self._n_channels:
            if self._locator:
                self._locator.geometry.check_channels("The stream", len(chunk))
            self._scorer.check_channels(len(chunk[self._scored_channels]))
        elif len(chunk) != self._n_channels:
            raise AudioError(
                f"This chunk has {len(chunk)} channel(s), but the stream began with "
                f"{self._n_channels}. The shape is (channels, n)."
            )
        if self.duration + chunk.shape[1] / self.sample_rate > MAX_TIME:
            raise InputError(
                f"The stream has reached the limit of {MAX_TIME / 86_400:.1f} days on event times. "
                "Close it, and start a new one."
            )
        check_amplitude(chunk, "The stream", self.duration, self.sample_rate)
        return chunk

    def _compute(self, last: bool) -> Events:
        self._is_closed = True  # stages that are interrupted halfway can't go on
        waiting, self._waiting, self._n_computed = self._waiting, [], self._n_samples
        samples = waiting[0] if len(waiting) == 1 else np.concatenate(waiting, axis=1)
        scores = list(self._scorer.push([samples[self._scored_channels]], self._n_samples, last))
        events = [event for part in scores for event in self._decoder.push(part)]
        if last:
            events += self._decoder.close(self.duration)
        if self._locator:
            events = self._locator.push(samples, scores, events, last)
        ended = in_time_order(self._kept(events))
        if scores or ended or last:
            self._track(ended)
        self._is_closed = last
        return ended

    def _kept(self, events: Iterable[Event]) -> list[Event]:
        return [e for e in events if all(is_above(e, lowest) for lowest in self._min_scores)]

    def _track(self, ended: Events) -> None:
        heard_until = {each.latest.label: each.latest.offset for each in self._tracker.active}
        ongoing, undecided = self._decoder.ongoing(heard_until), self._decoder.undecided()
        for event in self._locator.waiting if self._locator else ():
            undecided[event.label] = min(event.onset, undecided.get(event.label, math.inf))
        self.changes = [
            change._replace(event=self._located(change.event))
            if change.state == "start" and change.event in ongoing
            else change
            for change in self._tracker.update(ended, self._kept(ongoing), undecided)
        ]

    def _located(self, ongoing: Event) -> Event:
        return self._locator.locate_ongoing(ongoing) if self._locator else ongoing
