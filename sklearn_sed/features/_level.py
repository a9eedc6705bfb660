"""The running background level, which the models that version 0.2 saved subtract."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from ..runtime import SILENCE
from ._traced import framed

_QUANTILE = 0.2


@dataclass(frozen=True)
class Leveling:
    """Measures the background every `stride` frames, from so many measurements around it."""

    stride: int
    before: int
    after: int

    def background(self, levels: torch.Tensor) -> torch.Tensor:
        """Return a level for each row of ``(measurements, bands)``, all in dB.

        Typical bands ignore a whistle or a missing top octave, and a low quantile over time
        ignores events. A gain on the audio shifts the result by just as much.
        """
        bands = levels.shape[1]
        typical = levels.sort(dim=1).values[:, bands // 4 : bands - bands // 4].mean(dim=1)
        heard = torch.where(typical > SILENCE, typical, torch.inf)
        padded = torch.nn.functional.pad(heard, (self.before, self.after), value=torch.inf)
        around = framed(padded[None], self.before + 1 + self.after, 1)[0]
        rank = ((around < torch.inf).sum(dim=1, keepdim=True) - 1).clamp(min=0) * _QUANTILE
        lowest = around.topk(
            int((self.before + 1 + self.after) * _QUANTILE) + 1, largest=False
        ).values
        quiet = lowest.gather(1, rank.long())[:, 0]
        return torch.where(quiet < torch.inf, quiet, typical)
