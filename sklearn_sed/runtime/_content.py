"""Noticing audio that has the model's sample rate, but was converted from a lower one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils import spelled
from ..exceptions import AudioError

SILENCE = -135.0  # dB; frames below it are digital silence, which no gain changes
CHECKED_FRAMES = 100
_CLIFF_DB = 30.0  # microphones and distance never take this much within a few bands
_SLACK = 0.85  # the cut is known only to about a band
_FEWEST_FRAMES = 10


class ContentCheck(NamedTuple):
    """The training audio's mean band levels, where its bands meet, and the Hz that are needed."""

    usual_levels: np.ndarray
    band_edges: np.ndarray
    bandwidth: float

    def cutoff(self, levels: np.ndarray) -> float:
        """Return the frequency above which ``(frames, bands)`` in dB are empty, or infinity."""
        if len(levels) < _FEWEST_FRAMES or (count := levels.shape[1]) < 12:
            return np.inf
        spectrum = np.sort(levels, axis=0)[len(levels) // 2] - self.usual_levels
        bands = np.arange(max(4, count // 4), count)
        below = np.sort(spectrum[bands[:, None] - np.arange(1, 5)], axis=1)[:, 1]
        above = np.maximum.accumulate(spectrum[::-1])[::-1][np.minimum(bands + 2, count - 1)]
        cuts = bands[below - above > _CLIFF_DB]
        return float(self.band_edges[cuts[len(cuts) // 2] + 1]) if len(cuts) else np.inf

    def __call__(self, levels: np.ndarray, name: str) -> None:
        if (cutoff := self.cutoff(levels)) < _SLACK * self.bandwidth:
            raise AudioError(
                f"{name} is empty above about {cutoff:.0f} Hz, as after a conversion from a lower "
                f"sample rate or by a codec, but this model needs the bands up to "
                f"{self.bandwidth:.0f} Hz. Use the original, or fit again with "
                f"{spelled('fmax')}={0.9 * cutoff:.0f}."
            )
