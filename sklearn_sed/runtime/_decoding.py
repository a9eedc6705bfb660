"""From frame scores to events. A whole recording's scores are decoded as a stream of one chunk."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .._core import Event, Events, FrameScores, Label, in_time_order
from ._buffer import FrameBuffer, Outputs
from ._excerpt import ScoreExcerpt
from ._summary import BACKGROUND_SECONDS
from ._thresholding import ROUNDING, Decoding, ThresholdDecoder

_QUIET_FRAMES = 512  # that are collected before the quiet classes are decoded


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
    """Takes scores in chunks, and returns each event once no later score can change it.

    Most classes are quiet most of the time: no undecided frame of theirs reaches the threshold.
    They can have no event yet, so they are decoded only now and then, to let old frames go.
    """

    def __init__(
        self,
        classes: Sequence[Label],
        frame_rate: float,
        settings: Mapping[Label, Decoding],
        log_odds: bool,
        longest_located: float = math.inf,
    ) -> None:
        self._classes, self._settings = classes, [settings[label] for label in classes]
        self._frame_rate, self._log_odds, self._longest = frame_rate, log_odds, longest_located
        self._thresholds = np.array([each.threshold for each in self._settings]) - ROUNDING
        self._decoders: dict[int, ThresholdDecoder] = {}  # by column, made when first needed
        # For the columns that aren't quiet, the frame from which their smoothed scores are low.
        self._loud_until: dict[int, int] = {}
        self._all_decoded_at = 0
        self._buffer = FrameBuffer()
        self._excerpt: ScoreExcerpt | None = None

    @property
    def lookahead(self) -> float:
        """Seconds of scores past its offset after which an event is known to have ended."""
        frames = (self._decoder(column).lookahead for column in range(len(self._classes)))
        return (max(frames, default=0) + 0.5) / self._frame_rate

    def push(self, scores: FrameScores, last: bool = False) -> list[Event]:
        """Take the next frames. Their `duration` is the seconds of audio so far."""
        buffer = self._buffer
        buffer.append(to_outputs(scores))
        excerpt = self._excerpt = ScoreExcerpt(
            buffer.held(),
            buffer.first,
            self._frame_rate,
            scores.duration,
            scores.band_edges,
            scores.edges,
        )
        for column in np.flatnonzero(scores.values.max(axis=0) >= self._thresholds).tolist():
            self._loud_until[column] = buffer.stop + self._decoder(column).score_reach
        if last or buffer.stop - self._all_decoded_at < _QUIET_FRAMES:
            return self._decode(excerpt, sorted(self._loud_until), last)
        events = self._decode(excerpt, range(len(self._classes)), last)
        needed = min((each.first_needed for each in self._decoders.values()), default=buffer.stop)
        buffer.forget(needed - round(BACKGROUND_SECONDS * self._frame_rate))
        self._all_decoded_at = buffer.stop
        return events

    def close(self, duration: float) -> list[Event]:
        """Return the remaining events, if the audio ends with no further frames."""
        if self._excerpt is None:
            return []
        final = self._excerpt._replace(duration=duration)
        return self._decode(final, sorted(self._loud_until), last=True)

    def ongoing(self, heard_until: Mapping[Label, float]) -> list[Event]:
        """Return the events in progress, as far as they have been heard.

        `heard_until` has the offsets of those that were in progress the last time.
        """
        if (excerpt := self._excerpt) is None:
            return []
        return [
            event
            for column in sorted(self._loud_until)
            for event in self._decoders[column].ongoing(
                excerpt, heard_until.get(self._classes[column])
            )
        ]

    def undecided(self) -> dict[Label, float]:
        """Return the earliest onset that an event may still have, for classes that aren't quiet."""
        if (excerpt := self._excerpt) is None:
            return {}
        return {
            self._classes[column]: excerpt.start_time(self._decoders[column].first_undecided)
            for column in self._loud_until
        }

    def _decoder(self, column: int) -> ThresholdDecoder:
        if column not in self._decoders:
            label, settings = self._classes[column], self._settings[column]
            self._decoders[column] = ThresholdDecoder(
                column, label, settings, self._frame_rate, self._log_odds, self._longest
            )
        return self._decoders[column]

    def _decode(self, excerpt: ScoreExcerpt, columns: Iterable[int], last: bool) -> list[Event]:
        events = [e for column in columns for e in self._decoder(column).push(excerpt, last)]
        self._loud_until = {
            column: stop
            for column, stop in self._loud_until.items()
            if not last and self._decoders[column].first_undecided < stop
        }
        return events
