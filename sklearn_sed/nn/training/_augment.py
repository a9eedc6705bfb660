"""Random changes to training crops. Each stream's recipe says which are valid for it, and how."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...features import Recipe, Symmetry
from ..tasks import Target, Task

GAIN_DB = 6.0
SMALL_GAIN_DB = 1.5  # where the level is a cue
STEADY_DB = 3.0  # classes that vary less in level are mixed and masked less often
TILT = 1 / 3  # as a share of the gain
BAND_SHIFT = 1 / 40  # as a share of all bands
STRETCH = 0.15
MIX_SHARE = 0.5
MASK_SHARE = 0.25
MASK_WIDTH = 0.08  # wider masks hide narrow-band sounds whole, and teach false labels
_DB_TO_NEPERS = np.float32(np.log(10) / 10)


class Augmenter:
    """Changes ``(batch, channels, frames, bins)`` streams, and their target, in place."""

    def __init__(
        self, recipes: Sequence[Recipe], symmetries: Sequence[Symmetry], task: Task
    ) -> None:
        self.recipes, self.symmetries, self.task = list(recipes), symmetries, task
        self.is_physical = all(recipe.physical for recipe in recipes)
        self.leveled = [k for k, recipe in enumerate(recipes) if recipe.gain_response() is not None]

    def speeds(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Return the rate at which to step through the frames of each crop."""
        return np.exp(rng.uniform(-1, 1, count) * STRETCH * self.is_physical)

    def __call__(
        self,
        streams: list[np.ndarray],
        target: Target,
        spreads: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Apply what works on physical values, before standardization.

        A crop changes in pitch and level by no more than its `spreads`, by which its classes
        vary anyway. Classes that differ in only that then stay apart.
        """
        count = len(spreads)
        if len(self.symmetries) > 1:
            for row, choice in enumerate(rng.integers(len(self.symmetries), size=count)):
                self._turn(streams, target, row, self.symmetries[choice])
        if not self.leveled:
            return
        shift = rng.uniform(-1, 1, count) * np.minimum(BAND_SHIFT, spreads[:, 0])
        most = SMALL_GAIN_DB if self.task.needs_levels else GAIN_DB
        gain = np.minimum(most, spreads[:, 1:])
        # A gain, and a smooth curve such as another microphone or distance would give.
        curve = rng.uniform(-1, 1, (count, 4)) * gain * [1, TILT, TILT / 2, TILT / 2]
        levels = {
            k: _recolour(self.recipes[k].levels(streams[k]), shift, curve) for k in self.leveled
        }
        if self.is_physical and count > 1:
            rows = np.flatnonzero(rng.random(count) < MIX_SHARE * _freedom(spreads))
            others = (rows + rng.integers(1, count)) % count
            self._mix(streams, levels, rows, others)
            self.task.mix(target, rows, others)
        for k, values in levels.items():
            self.recipes[k].store_levels(streams[k], values)

    def mask(
        self, streams: list[np.ndarray], spreads: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Hide a few neighbouring bins of some standardized crops."""
        for stream, recipe in zip(streams, self.recipes, strict=True):
            bins = stream.shape[3]
            odds = MASK_SHARE * recipe.maskable * _freedom(spreads)
            for row in np.flatnonzero(rng.random(len(stream)) < odds):
                width = rng.integers(int(MASK_WIDTH * bins) + 1)
                start = rng.integers(bins - width + 1)
                stream[row, :, :, start : start + width] = 0

    def _turn(
        self, streams: list[np.ndarray], target: Target, row: int, symmetry: Symmetry
    ) -> None:
        for stream, recipe in zip(streams, self.recipes, strict=True):
            stream[row] = recipe.swap(stream[row], symmetry)
        self.task.turn(target, row, symmetry.matrix)

    def _mix(
        self,
        streams: list[np.ndarray],
        levels: dict[int, Any],
        rows: np.ndarray,
        others: np.ndarray,
    ) -> None:
        """Add another crop to some crops, in the power domain."""
        for k in reversed(self.leveled):
            own, added = (np.exp(levels[k][part] * _DB_TO_NEPERS) for part in (rows, others))
            levels[k][rows] = np.log(own + added) / _DB_TO_NEPERS
        if not any(recipe.spatial for recipe in self.recipes):
            return
        own, added = own.sum(axis=1, keepdims=True), added.sum(axis=1, keepdims=True)
        share, corners = added / (own + added), self.recipes[self.leveled[0]].band_corners()
        for stream, recipe in zip(streams, self.recipes, strict=True):
            if recipe.spatial:
                stream[rows] = recipe.mix(stream[rows], stream[others], share, corners)


def _freedom(spreads: np.ndarray) -> np.ndarray:
    return np.minimum(1, spreads[:, 1] / STEADY_DB) ** 2


def _recolour(levels: np.ndarray, shift: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Shift each crop along the bands, and add its cosine series in dB."""
    bands = np.arange(levels.shape[3])
    source = np.clip(bands - shift[:, None] * len(bands), 0, bands[-1])
    blend = np.maximum(0, 1 - np.abs(source[:, None, :] - bands[:, None])).astype(np.float32)
    cosines = np.cos(np.pi * np.outer(range(curve.shape[1]), (bands + 0.5) / len(bands)))
    shifted = levels @ blend[:, None]
    shifted += (curve @ cosines).astype(np.float32)[:, None, None]
    return shifted
