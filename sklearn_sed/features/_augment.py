"""Random changes to training crops, each applied only to the features that it is valid for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core import Recipe
from ._cepstrum import dct_matrix, deltas
from ._swaps import swap, valid_symmetries

GAIN_DB = 6.0
TILT_DB = 2.0
BAND_SHIFT = 1 / 40  # as a share of all bands
STRETCH = 0.15
MIX_SHARE = 0.5
MASK_SHARE = 0.25
MASK_WIDTH = 0.08  # wider masks hide narrow-band sounds whole, and teach false labels
_DB_TO_NEPERS = np.float32(np.log(10) / 10)


@dataclass
class Crops:
    """A batch: ``(batch, channels, frames, bins)`` streams and their frame-wise targets."""

    streams: list[np.ndarray]
    activity: np.ndarray
    direction: np.ndarray | None


class Augmenter:
    """Changes crops in place. A stream without a recipe, built by a user, gets only masks."""

    def __init__(self, recipes: Sequence[Recipe | None]) -> None:
        self.recipes = list(recipes)
        self.symmetries = valid_symmetries(recipes)
        self.known = {index: recipe for index, recipe in enumerate(recipes) if recipe}
        self.all_known = len(self.known) == len(recipes)
        self.leveled = [i for i, r in self.known.items() if r.kind in ("mel", "mfcc", "salsa")]
        self.can_mix = self.all_known and bool(self.leveled)
        self.share_maps = {
            index: _share_map(self.known[self.leveled[0]], recipe)
            for index, recipe in self.known.items()
            if self.can_mix and recipe.kind in ("gcc", "intensity", "salsa")
        }

    def speeds(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Return the rate at which to step through the frames of each crop."""
        return np.exp(rng.uniform(-1, 1, count) * STRETCH * self.all_known)

    def __call__(self, crops: Crops, rng: np.random.Generator) -> None:
        """Apply what works on physical values, before standardization."""
        if len(self.symmetries) > 1:
            self._turn(crops, rng)
        if not self.leveled:
            return
        count = len(crops.activity)
        shift = rng.uniform(-BAND_SHIFT, BAND_SHIFT, count)
        # A gain, and a smooth curve such as another microphone or distance would give.
        curve = rng.uniform(-1, 1, (count, 4)) * [GAIN_DB, TILT_DB, TILT_DB / 2, TILT_DB / 2]
        levels = {
            index: _recolour(_levels(crops.streams[index], self.known[index]), shift, curve)
            for index in self.leveled
        }
        if self.can_mix and count > 1:
            self._mix(crops, levels, rng)
        for index, values in levels.items():
            _store_levels(crops.streams[index], values, self.known[index])

    def mask(self, crops: Crops, rng: np.random.Generator) -> None:
        """Hide a few neighbouring bins of some standardized crops."""
        for stream, recipe in zip(crops.streams, self.recipes, strict=True):
            if recipe and recipe.kind in ("gcc", "mfcc"):
                continue  # no missing band looks like a gap in lags or cepstra
            bins = stream.shape[3]
            for row in np.flatnonzero(rng.random(len(stream)) < MASK_SHARE):
                width = rng.integers(int(MASK_WIDTH * bins) + 1)
                start = rng.integers(bins - width + 1)
                stream[row, :, :, start : start + width] = 0

    def _turn(self, crops: Crops, rng: np.random.Generator) -> None:
        for row, choice in enumerate(rng.integers(len(self.symmetries), size=len(crops.activity))):
            symmetry = self.symmetries[choice]
            for index, recipe in self.known.items():
                crops.streams[index][row] = swap(crops.streams[index][row], recipe, symmetry)
            if crops.direction is not None:
                vectors = crops.direction[row].reshape(-1, 3)
                vectors[:] = vectors @ symmetry[1].T.astype(np.float32)

    def _mix(self, crops: Crops, levels: dict[int, np.ndarray], rng: np.random.Generator) -> None:
        """Add another crop to some crops, in the power domain, and join their labels."""
        count = len(crops.activity)
        rows = np.flatnonzero(rng.random(count) < MIX_SHARE)
        others = (rows + rng.integers(1, count)) % count
        for index in reversed(self.leveled):
            power = np.exp(levels[index] * _DB_TO_NEPERS)
            own, added = power[rows], power[others]
            levels[index][rows] = np.log(own + added) / _DB_TO_NEPERS
        # A spatial feature follows whichever crop is louder in its bands.
        own, added = own.sum(axis=1, keepdims=True), added.sum(axis=1, keepdims=True)
        for index, share_map in self.share_maps.items():
            recipe = self.known[index]
            spatial = crops.streams[index][:, recipe.n_channels if recipe.kind == "salsa" else 0 :]
            spatial[rows] += (added / (own + added)) @ share_map * (spatial[others] - spatial[rows])
        if crops.direction is not None:
            # One class in two places has no single right direction, so it gets none.
            is_single = crops.activity[rows] * crops.activity[others] == 0
            joined = crops.direction[rows] + crops.direction[others]
            crops.direction[rows] = joined * is_single[..., None]
        crops.activity[rows] = np.maximum(crops.activity[rows], crops.activity[others])


def _levels(stream: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Return a stream's mel-band levels in dB; from cepstra, a smoothed version."""
    if recipe.kind == "mfcc":
        return stream[..., : recipe.n_mfcc] @ dct_matrix(recipe.n_mels, recipe.n_mfcc).T
    return stream[:, : recipe.n_channels]


def _store_levels(stream: np.ndarray, levels: np.ndarray, recipe: Recipe) -> None:
    if recipe.kind == "mfcc":
        cepstra = levels @ dct_matrix(recipe.n_mels, recipe.n_mfcc)
        stream[..., : recipe.n_mfcc], stream[..., recipe.n_mfcc :] = cepstra, deltas(cepstra)
    else:
        stream[:, : recipe.n_channels] = levels


def _recolour(levels: np.ndarray, shift: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Shift each crop along the bands, and add its cosine series in dB."""
    bands = np.arange(levels.shape[3])
    source = np.clip(bands - shift[:, None] * len(bands), 0, bands[-1])
    blend = np.maximum(0, 1 - np.abs(source[:, None, :] - bands[:, None])).astype(np.float32)
    cosines = np.cos(np.pi * np.outer(range(curve.shape[1]), (bands + 0.5) / len(bands)))
    shifted = levels @ blend[:, None]
    shifted += (curve @ cosines).astype(np.float32)[:, None, None]
    return shifted


def _share_map(levels: Recipe, spatial: Recipe) -> np.ndarray:
    """Map a crop's share of the power in each band to its share in a spatial stream's bins."""
    from librosa import mel_frequencies

    corners = mel_frequencies(levels.n_mels + 2, fmin=levels.fmin, fmax=levels.fmax)
    if spatial.kind == "gcc":  # whitening makes every hertz count alike
        widths = np.diff(np.minimum(corners[:-1], spatial.fmax)) + 1e-6
        return (widths / widths.sum()).astype(np.float32)[:, None]
    centres = mel_frequencies(spatial.n_mels + 2, fmin=spatial.fmin, fmax=spatial.fmax)[1:-1]
    nearest = np.abs(corners[1:-1, None] - centres).argmin(axis=0)
    return np.eye(levels.n_mels, dtype=np.float32)[:, nearest]
