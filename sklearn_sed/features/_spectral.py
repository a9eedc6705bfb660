"""Features made from short-time spectra."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypedDict

import numpy as np
import torch

from .._audio import Audio
from .._utils import Mapper, check_number
from ..runtime import Reach
from ._base import Featurizer
from ._cores import torch_map
from ._recipe import AudioRecipe
from ._spectra import offset_frames, spectra
from ._types import TorchFeatures


@dataclass(frozen=True, kw_only=True)
class SpectralRecipe(AudioRecipe):
    """A kind of spectral feature adds its settings, `convert` and perhaps `finish`."""

    physical: ClassVar[bool] = True
    frame_length: int
    remove_offset: bool = True

    @property
    def fft_length(self) -> int:
        return 1 << (self.frame_length - 1).bit_length()

    @property
    def reach(self) -> Reach:
        frames = math.ceil(self.frame_length / 2 / self.hop_length)
        if not self.remove_offset:
            return Reach(self.hop_length, frames + 1, frames)
        span = offset_frames(self.frame_length, self.hop_length) + 2
        return Reach(self.hop_length, span, frames, start=span)

    def convert(self, spectrum: torch.Tensor) -> torch.Tensor:
        """Turn ``(channels, frames, frequencies)`` spectra into ``(channels, frames, bins)``."""
        raise NotImplementedError

    def converter(self) -> Callable[[torch.Tensor], torch.Tensor]:
        """Return `convert` for consecutive spectra. An override may remember the earlier ones."""
        return self.convert

    def finish(self, values: torch.Tensor) -> torch.Tensor:
        """Complete the converted values, given all frames together. It may change them in place."""
        return values

    def compute(self, samples: torch.Tensor) -> torch.Tensor:
        """Turn ``(channels, n)`` samples into ``(frames, bins, channels)`` features."""
        return compute_together([self], samples)[0]

    @property
    def spectrum_settings(self) -> tuple[int | None, int, int, int, bool]:
        """Recipes for which these are equal have the same spectra."""
        return self.channel, self.frame_length, self.hop_length, self.fft_length, self.remove_offset


def compute_together(
    recipes: Sequence[SpectralRecipe], samples: torch.Tensor
) -> list[torch.Tensor]:
    """Return the features of recipes with equal `spectrum_settings`, from one Fourier transform."""
    _, length, hop, n_fft, remove_offset = recipes[0].spectrum_settings
    samples = recipes[0].select_channel(samples)
    pieces = spectra(samples, length, hop, n_fft, remove_offset=remove_offset)
    converters = [recipe.converter() for recipe in recipes]
    converted = [[convert(piece) for convert in converters] for piece in pieces]
    return [
        recipe.finish(torch.cat(values, dim=1)).permute(1, 2, 0)
        for recipe, *values in zip(recipes, *converted, strict=True)
    ]


class FrameSettings(TypedDict):
    """The fields that every spectral recipe has."""

    sample_rate: int
    hop_length: int
    frame_length: int
    n_channels: int | None


class SpectralFeaturizer(Featurizer):
    """A featurizer whose recipe does the work. A subclass adds `_plan`."""

    frame_duration: float
    recipe_: SpectralRecipe
    _selects_channel = True

    def compute(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Turn ``(channels, n)`` samples, at the fitted rate, into ``(frames, bins, channels)``."""
        with torch.inference_mode():
            return self.recipe_.compute(torch.from_numpy(samples)).numpy()

    def traceable(self) -> TorchFeatures | None:
        """Return :meth:`compute` as a function of a tensor, for export; None if there is none."""
        return self.recipe_.compute if self._uses_recipe else None

    @property
    def _uses_recipe(self) -> bool:
        """False if a user's subclass overrides `compute`."""
        return type(self).compute is SpectralFeaturizer.compute

    def _mapper(self) -> Mapper:
        return torch_map() if self._uses_recipe else map

    def _framing(self, recordings: list[Audio]) -> FrameSettings:
        """Return the settings that every spectral recipe has."""
        rate, hop = self._clock(recordings)
        frame = check_number(self.frame_duration, "frame_duration", 2 / rate, 10)
        return {
            "sample_rate": rate,
            "hop_length": hop,
            "frame_length": round(frame * rate),
            "n_channels": recordings[0].n_channels,
        }

    def _frames(self, samples: np.ndarray) -> np.ndarray:
        return self.compute(samples, self.sample_rate_)

    def _cache_key(self) -> str | None:
        return repr(self.recipe_) if self._uses_recipe else super()._cache_key()
