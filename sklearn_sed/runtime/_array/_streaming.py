"""Locating a stream's events as in the whole recording, from its most recent audio."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Event, FrameScores, Label
from .._buffer import FrameBuffer
from .._stages import Stages
from .._thresholding import Decoding
from ._evidence import ArrayAudio
from ._geometry import array_geometry
from ._locating import (
    LOOKAHEAD,
    LOOKBACK,
    OngoingSource,
    Overlaps,
    locate_event,
    overlaps_of_scores,
)


class StreamingLocator:
    """Keeps recent audio and scores, and holds each event until the audio after it has come."""

    #: Seconds after which the decoder must cut an event, since its audio is kept until it ends.
    longest_event = 60.0
    lookahead = LOOKAHEAD

    def __init__(
        self,
        mic_positions: ArrayLike | str,
        sample_rate: int,
        stages: Stages,
        settings: Mapping[Label, Decoding],
        latency: float,
    ) -> None:
        """`latency` is the seconds after its offset within which the detector returns an event."""
        self.geometry, self._sample_rate = array_geometry(mic_positions), sample_rate
        self._stages, self._settings = stages, settings
        self._kept = LOOKBACK + self.longest_event + 2 * latency + LOOKAHEAD
        self._audio, self._scores = FrameBuffer(), FrameBuffer()
        #: Events that have ended, but lack the audio after them.
        self.waiting: list[Event] = []
        self._sources: dict[Label, OngoingSource] = {}

    def push(
        self, samples: np.ndarray, scores: Iterable[FrameScores], ended: list[Event], last: bool
    ) -> list[Event]:
        """Take new audio, scores and events. Return the events that can now be located."""
        self._audio.append({"samples": samples.T})
        for part in scores:
            self._scores.append({"values": part.values})
        now, events = self._audio.stop / self._sample_rate, self.waiting + ended
        ready = [event for event in events if last or event.offset + LOOKAHEAD <= now]
        self.waiting = [event for event in events if not last and event.offset + LOOKAHEAD > now]
        located = [locate_event(self.geometry, self._held(), e, self._overlaps()) for e in ready]
        self._audio.forget(int((now - self._kept) * self._sample_rate))
        self._scores.forget(int((now - self._kept) * self._stages.frame_rate))
        return located

    def locate_ongoing(self, event: Event) -> Event:
        """Give an event in progress the direction that it has at its offset."""
        source = self._sources.setdefault(event.label, OngoingSource(self.geometry))
        return source.locate(self._held(), event, self._overlaps())

    def _held(self) -> ArrayAudio:
        def read(start: int, stop: int) -> np.ndarray:
            return self._audio.between(start, stop)["samples"].T

        return ArrayAudio("the stream", self._sample_rate, self._audio.stop, read)

    def _overlaps(self) -> Overlaps:
        stages, values = self._stages, self._scores.held()["values"]
        return overlaps_of_scores(
            values, stages.frame_rate, stages.classes, self._settings, self._scores.first
        )
