"""Merging a live stream's channels without going over the last seconds again for each chunk."""

from __future__ import annotations

import numpy as np
import torch

from ..runtime import Downmix, Extractor
from ._downmix import carried_weights
from ._mel import MelRecipe
from ._spectra import decibels, spectra


class CarriedDownmix:
    """A mel recipe's features in two steps, of which the second carries a state."""

    def __init__(self, recipe: MelRecipe) -> None:
        self._recipe = recipe

    def energy(self, samples: torch.Tensor) -> torch.Tensor:
        """Turn ``(channels, n)`` samples into ``(frames, channels, bands)`` of power."""
        recipe = self._recipe
        _, length, hop, n_fft, remove_offset = recipe.spectrum_settings
        pieces = spectra(samples, length, hop, n_fft, remove_offset=remove_offset)
        return torch.cat(list(map(recipe.convert, pieces)), dim=1).transpose(0, 1)

    def merge(self, energy: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the next frames' ``(frames, bands, 1)`` features, and the new state."""
        energy = energy.transpose(0, 1)
        weights, state = carried_weights(energy, self._recipe.independent_bins, state)
        merged = (weights[:, :, None] * energy).sum(dim=0)
        return decibels(merged, self._recipe.floor)[:, :, None], state

    def for_arrays(self) -> Downmix:
        @torch.inference_mode()
        def energy(samples: np.ndarray) -> np.ndarray:
            return self.energy(torch.from_numpy(samples)).numpy()

        @torch.inference_mode()
        def merge(energy: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            features, carried = self.merge(torch.from_numpy(energy), torch.from_numpy(state))
            return features.numpy(), carried.numpy()

        return Downmix(energy, merge, self._recipe.n_mels + 2)


def carried_downmix(extractor: Extractor) -> CarriedDownmix | None:
    """Return the two steps if these features are mel bands of merged channels."""
    featurizer = extractor.featurizer
    if featurizer and extractor.downmix_frames and featurizer.traceable():
        return CarriedDownmix(recipe) if type(recipe := featurizer.recipe_) is MelRecipe else None
    return None


def with_carried_downmix(extractor: Extractor) -> Extractor:
    downmix = carried_downmix(extractor)
    return extractor._replace(downmix=downmix.for_arrays()) if downmix else extractor
