"""How much an event's time-frequency bins speak for each direction, in each cell of 100 ms."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core import LABEL_RATE, Event
from ._geometry import Geometry

FRAMES_PER_CELL = 8
BACKGROUND_CELLS = 15  # before the onset
_FRAME_DURATION = 0.021
_BLOCK_CELLS = 20  # computed at once
_RECENT_FRAMES, _RISE = 4, 1.5  # a bin counts if its power is this many times their mean
_STEADY_WEIGHT = 0.01  # of a bin that does not rise
_BACKGROUND_PERCENTILE, _ABOVE_BACKGROUND = 85, 2.0
_BACKGROUND_WEIGHT = 0.05  # of a bin that was as loud before the onset
_OUTSIDE_WEIGHT = 0.03  # of a bin outside the event's frequency bounds
_USUAL_RANGE = (150.0, 12_000.0)  # Hz; an event's bounds may widen it
_BAND_EDGES = np.append(1.0, 450 * 1.23 ** np.arange(40) - 300)
_PEAK_WIDTH = 0.1  # the drop in a band's response, of at most 1, at which its vote falls to 1/e


class ArrayAudio(NamedTuple):
    """A recording, or a stream so far. `read` takes a start and a stop within `n_samples`."""

    name: str
    sample_rate: int
    n_samples: int
    read: Callable[[int, int], np.ndarray]


class Evidence:
    """Each band votes for the direction at which its steered response peaks.

    So two sources in different bands give two peaks, and not one between them. Bins count if they
    rise, since direct sound arrives before its echoes, and most if they are louder than before
    the event and within its bounds. Cells are numbered from the event's onset.
    """

    def __init__(self, geometry: Geometry, audio: ArrayAudio, event: Event) -> None:
        self._geometry, self._audio, self._onset = geometry, audio, event.onset
        rate = audio.sample_rate
        seconds = max(_FRAME_DURATION, 4 * geometry.crossing_time)
        length = 2 ** max(4, round(math.log2(seconds * rate)))
        self._window = np.hanning(length).astype(np.float32)
        low, high = event.low_frequency or 0.0, event.high_frequency or math.inf
        lowest = min(_USUAL_RANGE[0], low if high < 2 * _USUAL_RANGE[0] else math.inf)
        highest = min(max(_USUAL_RANGE[1], high), geometry.highest_frequency)
        frequencies = np.fft.rfftfreq(length, 1 / rate)
        self._frequencies = frequencies = frequencies[frequencies <= highest]
        edges = np.unique(np.searchsorted(frequencies, _BAND_EDGES.clip(lowest)))
        self._bands = [slice(*pair) for pair in pairwise(edges)]
        is_inside = np.abs(frequencies - frequencies.clip(low, high)) < rate / length
        self._bin_weights = np.where(is_inside, 1, _OUTSIDE_WEIGHT).astype(np.float32)

        self._n_frames = max(1, round(event.duration * LABEL_RATE * FRAMES_PER_CELL))
        #: The event's cells begin at 0, and the recording's at `first_cell`.
        self.n_cells = math.ceil(self._n_frames / FRAMES_PER_CELL)
        self.first_cell = -int(event.onset * LABEL_RATE)
        self.stop_cell = int((audio.n_samples / rate - event.onset) * LABEL_RATE)
        self._background: np.ndarray | float = 0.0
        if (first := max(self.first_cell, -BACKGROUND_CELLS)) < -2:
            power = _power(self._spectra(first * FRAMES_PER_CELL, -FRAMES_PER_CELL))
            self._background = np.percentile(power, _BACKGROUND_PERCENTILE, axis=0)

    def votes(self, first: int, stop: int) -> np.ndarray:
        """Return ``(cells, directions)``, none of it negative."""
        votes = np.zeros((max(0, stop - first), len(self._geometry.directions)), np.float32)
        for start in range(first, stop, _BLOCK_CELLS):
            self._add_votes(votes[start - first :][:_BLOCK_CELLS], start)
        return votes.clip(0)

    def _add_votes(self, votes: np.ndarray, first: int) -> None:
        frames = first * FRAMES_PER_CELL + np.arange(len(votes) * FRAMES_PER_CELL)
        spectra = self._spectra(frames[0] - _RECENT_FRAMES, frames[-1] + 1)
        weights = self._weights(_power(spectra))
        weights[(frames >= self._n_frames) & (frames < self.n_cells * FRAMES_PER_CELL)] = 0
        cues = self._geometry.cues(spectra[:, _RECENT_FRAMES:]) * weights
        cues = cues.reshape(len(cues), len(votes), FRAMES_PER_CELL, -1).sum(axis=2)
        weights = weights.reshape(len(votes), FRAMES_PER_CELL, -1).mean(axis=1)
        for band in self._bands:
            response = self._geometry.response(cues[:, :, band], self._frequencies[band])
            response /= FRAMES_PER_CELL * weights[:, band].sum(axis=1, keepdims=True) + 1e-9
            # The peak is near 1 for direct sound, and lower for noise, echoes and mixtures.
            peak = response.max(axis=1, keepdims=True)
            vote = np.exp((response - peak) / _PEAK_WIDTH)
            strength = peak.clip(0) ** 2 * np.sqrt(weights[:, band].mean(axis=1, keepdims=True))
            votes += strength * (vote - vote.mean(axis=1, keepdims=True))

    def _weights(self, power: np.ndarray) -> np.ndarray:
        recent = sliding_window_view(power[:-1], _RECENT_FRAMES, axis=0).mean(axis=2)
        power = power[_RECENT_FRAMES:]
        rising = _excess(power, _RISE * recent) + _STEADY_WEIGHT
        new = _excess(power, _ABOVE_BACKGROUND * self._background) + _BACKGROUND_WEIGHT
        return (rising * new * self._bin_weights).astype(np.float32)

    def _spectra(self, first: int, stop: int) -> np.ndarray:
        """Return ``(channels, frames, bins)``, with silence outside the recording."""
        audio, length = self._audio, len(self._window)
        centres = self._onset + (np.arange(first, stop) + 0.5) / (LABEL_RATE * FRAMES_PER_CELL)
        starts = np.rint(centres * audio.sample_rate).astype(int) - length // 2
        begin, end = int(starts[0]), int(starts[-1]) + length
        samples = np.zeros((self._geometry.n_channels, end - begin), np.float32)
        if (low := max(begin, 0)) < (high := min(end, audio.n_samples)):
            samples[:, low - begin : high - begin] = audio.read(low, high)
        frames = sliding_window_view(samples, length, axis=1)[:, starts - begin]
        frames -= frames.mean(axis=2, keepdims=True)  # an offset would leak into the low bins
        return np.fft.rfft(frames * self._window)[:, :, : len(self._frequencies)]


class GrowingEvidence(Evidence):
    """The evidence of an event in progress. The votes of each whole cell are computed once."""

    def __init__(self, geometry: Geometry, audio: ArrayAudio, event: Event) -> None:
        super().__init__(geometry, audio, event)
        self.stop_cell = 0  # the audio after the event's frames so far is likely its own
        self._first, self._votes = 0, super().votes(0, 0)

    def grow(self, audio: ArrayAudio, offset: float) -> None:
        """Take more audio, and the whole cells up to the event's new offset."""
        self._audio = audio
        if (n_cells := int((offset - self._onset) * LABEL_RATE)) > 0:
            self.n_cells, self._n_frames = n_cells, n_cells * FRAMES_PER_CELL

    def votes(self, first: int, stop: int) -> np.ndarray:
        if not 0 <= first < stop:
            return super().votes(first, stop)
        kept = self._votes[first - self._first :] if first >= self._first else self._votes[:0]
        self._first = first
        self._votes = np.vstack([kept, super().votes(first + len(kept), stop)])
        return self._votes[: stop - first]


def _power(spectra: np.ndarray) -> np.ndarray:
    return (np.abs(spectra) ** 2).mean(axis=0)


def _excess(power: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
    """Return the share of the power that lies above a floor."""
    return (power - floor).clip(0) / np.maximum(power, 1e-30)
