"""Applying augmentation to a batch. Each stream's recipe says which changes are valid for it."""

from __future__ import annotations

import numpy as np

from ..._corpus import Corpus
from ...features import Symmetry, shared_symmetries
from ..tasks import MAX_SOURCES
from ._augmentation import Augmentation, by_class

Target = dict[str, np.ndarray]
MASK_WIDTH = 0.08  # of the bins; wider masks hide narrow-band sounds whole, and teach false labels
_DB_TO_NEPERS = np.float32(np.log(10) / 10)


class Augmenter:
    """Changes ``(batch, channels, frames, bins)`` streams, and their target, in place.

    `indices` are the recordings that a batch's crops come from.
    """

    def __init__(self, augmentation: Augmentation, corpus: Corpus, rng: np.random.Generator):
        self.recipes, self.rng = corpus.layout.recipes, rng
        self.symmetries = shared_symmetries(self.recipes)
        self.is_physical = all(recipe.physical for recipe in self.recipes)
        self.level_streams = [
            k for k, r in enumerate(self.recipes) if r.gain_response() is not None
        ]
        # A recording gets the least strength among its classes, or among all if it has none.
        has_class = np.array([known.tags for known in corpus.supervision])
        for row, known in zip(has_class, corpus.supervision, strict=True):
            row[known.events.column] = True
        has_class[~has_class.any(axis=1)] = True
        self.strengths = {
            name: np.where(has_class, by_class(value, 0, corpus.classes), np.inf).min(axis=1)
            for name, value in vars(augmentation).items()
        }

    def speeds(self, indices: np.ndarray) -> np.ndarray:
        """Return the rate at which to step through the frames of each crop."""
        stretch = self.strengths["stretch"][indices] * self.is_physical
        return np.exp(self.rng.uniform(-1, 1, len(indices)) * stretch)

    def change(self, streams: list[np.ndarray], target: Target, indices: np.ndarray) -> None:
        """Apply the changes that work on physical values, before standardization."""
        rng, count = self.rng, len(indices)
        strength = {name: values[indices] for name, values in self.strengths.items()}
        if len(self.symmetries) > 1 and strength["swap"].any():
            choices = rng.integers(len(self.symmetries), size=count)
            if (strength["swap"] < 1).any():
                choices *= rng.random(count) < strength["swap"]  # the first is the identity
            for row, choice in enumerate(choices):
                self._swap(streams, target, row, self.symmetries[choice])
        if not self.level_streams:
            return
        shift = rng.uniform(-1, 1, count) * strength["shift"]
        sizes = np.column_stack([strength["gain"], np.outer(strength["tilt"], [1, 0.5, 0.5])])
        response = rng.uniform(-1, 1, (count, 4)) * sizes
        levels = {
            k: _shift_and_equalize(self.recipes[k].levels(streams[k]), shift, response)
            for k in self.level_streams
        }
        if self.is_physical and count > 1:
            rows = np.flatnonzero(rng.random(count) < strength["mix"])
            others = (rows + rng.integers(1, count)) % count
            self._mix(streams, levels, rows, others)
            mix_targets(target, rows, others)
        for k, values in levels.items():
            self.recipes[k].store_levels(streams[k], values)

    def mask(self, streams: list[np.ndarray], indices: np.ndarray) -> None:
        """Hide a few neighbouring bins of some standardized crops."""
        for stream, recipe in zip(streams, self.recipes, strict=True):
            bins, odds = stream.shape[3], self.strengths["mask"][indices] * recipe.maskable
            for row in np.flatnonzero(self.rng.random(len(stream)) < odds):
                width = self.rng.integers(int(MASK_WIDTH * bins) + 1)
                start = self.rng.integers(bins - width + 1)
                stream[row, :, :, start : start + width] = 0

    def _swap(
        self, streams: list[np.ndarray], target: Target, row: int, symmetry: Symmetry
    ) -> None:
        for stream, recipe in zip(streams, self.recipes, strict=True):
            stream[row] = recipe.swap(stream[row], symmetry)
        if "sources" in target:
            places = target["sources"][row].reshape(-1, 4)
            places[:, :3] = places[:, :3] @ symmetry.matrix.T.astype(np.float32)

    def _mix(
        self,
        streams: list[np.ndarray],
        levels: dict[int, np.ndarray],
        rows: np.ndarray,
        others: np.ndarray,
    ) -> None:
        """Add the crops `others` to the crops `rows`, in the power domain."""
        for k in reversed(self.level_streams):
            base, added = (np.exp(levels[k][part] * _DB_TO_NEPERS) for part in (rows, others))
            levels[k][rows] = np.log(base + added) / _DB_TO_NEPERS
        if not any(recipe.spatial for recipe in self.recipes):
            return
        # Spatial features follow each crop's share of the power in the first level stream.
        base, added = base.sum(axis=1, keepdims=True), added.sum(axis=1, keepdims=True)
        share, corners = added / (base + added), self.recipes[self.level_streams[0]].band_corners()
        for stream, recipe in zip(streams, self.recipes, strict=True):
            if recipe.spatial:
                stream[rows] = recipe.mix(stream[rows], stream[others], share, corners)


def mix_targets(target: Target, rows: np.ndarray, others: np.ndarray) -> None:
    """Join labels. A class is known to be absent only where it is absent from both crops."""
    for name in ("activity", "tags"):
        target[name][rows] |= target[name][others]
    known = target["known"]
    known[rows] = (known[rows] & known[others]) | target["activity"][rows]
    if (sources := target.get("sources")) is not None:
        sources[rows, :, :, MAX_SOURCES:] = sources[others, :, :, :MAX_SOURCES]


def _shift_and_equalize(levels: np.ndarray, shift: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Shift each crop along the bands, and add a frequency response: a cosine series in dB."""
    bands = np.arange(levels.shape[3])
    source = np.clip(bands - shift[:, None] * len(bands), 0, bands[-1])
    blend = np.maximum(0, 1 - np.abs(source[:, None, :] - bands[:, None])).astype(np.float32)
    cosines = np.cos(np.pi * np.outer(range(response.shape[1]), (bands + 0.5) / len(bands)))
    shifted = levels @ blend[:, None]
    shifted += (response @ cosines).astype(np.float32)[:, None, None]
    return shifted
