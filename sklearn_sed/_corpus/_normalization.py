"""Removing the recorder's gain from band levels, frame by frame."""

from __future__ import annotations

from dataclasses import dataclass
from types import ModuleType

import numpy as np
import torch

from ..runtime import SILENCE, Array

MAX_RISE_DB = 20.0  # a larger jump in level, as after a muted input, counts as this much


@dataclass(frozen=True)
class Normalization:
    """A frame's level is the mean dB of the bands from `low` up to `high`, and is subtracted.

    Those bands leave out rumble and the top, which a low sample rate or a codec may have emptied.
    What remains is the shape of the spectrum. So that onsets still show, the rise in level since
    the frames `lags` earlier is added back.
    """

    low: int
    high: int
    lags: tuple[int, ...] = ()

    def reference(self, levels: Array) -> Array:
        """Return the dB to subtract from each frame of ``(..., frames, bands)`` levels."""
        level = levels[..., self.low : self.high].mean(-1)
        xp: ModuleType = np if isinstance(levels, np.ndarray) else torch
        frames, reference = xp.arange(level.shape[-1]), level
        for lag in self.lags:
            earlier = level[..., (frames - lag).clip(min=0)]
            rise = (level - earlier).clip(-MAX_RISE_DB, MAX_RISE_DB) * (earlier > SILENCE)
            reference = reference - rise / len(self.lags)
        return reference
