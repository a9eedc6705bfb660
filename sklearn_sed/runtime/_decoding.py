"""From frame scores to events. A whole recording's scores are decoded as a stream of one chunk."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._core import Event, Events, FrameScores, Label, in_time_order
from ._buffer import FrameBuffer, Outputs
from ._summary import BACKGROUND_SECONDS, ScoreExcerpt
from ._thresholding import Decoding, ThresholdDecoder


def to_frame_scores(
    outputs: Outputs,
    frame_rate: float,
    classes: Iterable[Label],
    duration: float,
    band_edges: np.ndarray | None = None,
) -> FrameScores:
    """Wrap a detector's frame-wise outputs."""
    arrays = dict(outputs)
    if "peaks" in arrays:
        arrays["directions"] = np.nan_to_num(arrays["peaks"][:, :, 0, :3])
    values = arrays.pop("values").clip(0, 1)
    return FrameScores(
        values, frame_rate, tuple(classes), duration, band_edges=band_edges, **arrays
    )


def to_outputs(scores: FrameScores) -> Outputs:
    """Return the arrays that have a row for each frame."""
    names = ("values", "directions", "peaks", "levels")
    return {name: array for name in names if (array := getattr(scores, name)) is not None}


def decode(
    scores: FrameScores, settings: Mapping[Label, Decoding], *, log_odds: bool = False
) -> Events:
    decoder = StreamingDecoder(scores.classes, scores.frame_rate, settings, log_odds)
    return in_time_order(decoder.push(scores, last=True))


class StreamingDecoder:
    """Takes scores in chunks, and returns each event once no later score can change it."""

    def __init__(
        self,
        classes: Sequence[Label],
        frame_rate: float,
        settings: Mapping[Label, Decoding],
        log_odds: bool,
        longest_located: float = math.inf,
    ) -> None:
        self._decoders = [
            ThresholdDecoder(column, settings[label], frame_rate, log_odds, longest_located)
            for column, label in enumerate(classes)
        ]
        #: Seconds of scores past its offset after which an event is known to have ended.
        self.lookahead = (max((d.lookahead for d in self._decoders), default=0) + 0.5) / frame_rate
        self._background = round(BACKGROUND_SECONDS * frame_rate)
        self._buffer = FrameBuffer()
        self._excerpt: ScoreExcerpt | None = None

    def push(self, scores: FrameScores, last: bool = False) -> list[Event]:
        """Take the next frames. Their `duration` is the seconds of audio so far."""
        self._buffer.append(to_outputs(scores))
        if self._excerpt is not None:
            scores = replace(scores, **self._buffer.held())  # type: ignore[arg-type]
        excerpt = self._excerpt = ScoreExcerpt(scores, self._buffer.first)
        events = [event for decoder in self._decoders for event in decoder.push(excerpt, last)]
        needed = min((decoder.first_needed for decoder in self._decoders), default=excerpt.stop)
        self._buffer.forget(needed - self._background)
        return events

    def close(self, duration: float) -> list[Event]:
        """Return the remaining events, if the audio ends with no further frames."""
        if self._excerpt is None:
            return []
        final = ScoreExcerpt(replace(self._excerpt.scores, duration=duration), self._excerpt.origin)
        return [event for decoder in self._decoders for event in decoder.push(final, last=True)]
