"""Generalized cross-correlation with phase transform."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike, check_count, check_number, spelled
from ..exceptions import AudioError, InputError
from ._arrays import Positions, check_array, crossing_time, swapped_pairs, symmetries_of
from ._delays import observed_delay
from ._recipe import Symmetry
from ._spectra import project_pairs, whiten
from ._spectral import SpectralFeaturizer, SpectralRecipe


@dataclass(frozen=True, kw_only=True)
class GCCRecipe(SpectralRecipe):
    maskable: ClassVar[bool] = False
    n_lags: int
    max_delay: float
    fmax: float
    mic_positions: Positions

    @property
    def highest_frequency(self) -> float:
        return self.fmax

    @property
    def lags(self) -> np.ndarray:
        return np.linspace(-self.max_delay, self.max_delay, self.n_lags)

    def convert(self, spectrum: torch.Tensor) -> torch.Tensor:
        basis = _lag_basis(self)
        return project_pairs(whiten(spectrum[..., : len(basis) // 2]), basis)

    def mix(
        self, values: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        # After whitening, a band counts in proportion to its width.
        widths = (np.diff(np.minimum(corners[:-1], self.fmax)) + 1e-6).astype(np.float32)
        return values + (share @ (widths / widths.sum()))[..., None] * (other - values)

    def symmetries(self) -> list[Symmetry]:
        return symmetries_of(self.mic_positions, self.n_channels)

    def can_swap(self, symmetry: Symmetry) -> bool:
        return symmetry.array == self.mic_positions

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        pairs, is_reversed = swapped_pairs(symmetry.order)
        swapped = values[pairs]
        swapped[is_reversed] = swapped[is_reversed, :, ::-1]
        return swapped


@lru_cache(maxsize=16)
def _lag_basis(recipe: GCCRecipe) -> torch.Tensor:
    """The inverse transform at the wanted lags only, for interleaved real and imaginary parts."""
    frequencies = np.fft.rfftfreq(recipe.fft_length, 1 / recipe.sample_rate)
    frequencies = frequencies[frequencies <= recipe.fmax]
    weights = np.where(np.isin(frequencies, [0, recipe.sample_rate / 2]), 1.0, 2.0)
    phase = 2 * np.pi * np.outer(frequencies, recipe.lags)
    basis = np.stack([np.cos(phase), -np.sin(phase)], axis=1) * weights[:, None, None]
    return torch.from_numpy((basis / weights.sum()).reshape(-1, recipe.n_lags).astype(np.float32))


class GCCPHAT(SpectralFeaturizer):
    """Cross-correlations of channel pairs, of shape ``(frames, n_lags, pairs)``.

    Pairs come in the order (0, 1), (0, 2), ..., (1, 2), .... A peak at a positive lag means that
    the pair's second channel is later. Only frequencies that the spacing of the lags resolves
    are used, so no peak falls between two lags; give a wide array more lags.

    Parameters
    ----------
    n_lags : int, default=12
        Lags, evenly spaced from ``-max_delay`` to ``max_delay``.
    max_delay : float, optional
        Seconds. By default the time that sound takes to cross `mic_positions`. Without either,
        `fit` measures the delays in the recordings, and `transform` refuses a wider array.
    mic_positions : array of shape (n, 3) or "tetrahedral", optional
        Metres. Also lets a detector augment by swapping channels.
    frame_duration, hop_duration : float, default=0.04, 0.02
        Length and spacing of frames, in seconds.
    sample_rate : int, optional
        All audio is resampled to it. By default the rate of most recordings at `fit`.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.

    Attributes
    ----------
    sample_rate_ : int
        The rate in use.
    lags_ : array of shape (n_lags,)
        The lags in seconds.
    """

    recipe_: GCCRecipe

    def __init__(
        self,
        n_lags: int = 12,
        *,
        max_delay: float | None = None,
        mic_positions: ArrayLike | str | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.n_lags = n_lags
        self.max_delay = max_delay
        self.mic_positions = mic_positions
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    @property
    def lags_(self) -> np.ndarray:
        return self.recipe_.lags

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> GCCRecipe:
        settings = self._framing(recordings)
        positions, settings["n_channels"] = check_array(recordings, self.mic_positions, "GCCPHAT")
        n_lags = check_count(self.n_lags, "n_lags", 2)
        if self.max_delay is None:
            delay = crossing_time(positions, recordings)
        else:
            delay = check_number(self.max_delay, "max_delay", above=True)
        if delay > self.frame_duration / 2:
            raise InputError(
                f"Delays of up to {delay:g} s don't fit frames of {self.frame_duration:g} s. Are "
                "max_delay in seconds and mic_positions in metres? If so, raise frame_duration."
            )
        resolved = min(settings["sample_rate"] / 2, (n_lags - 1) / (4 * delay))
        return GCCRecipe(
            **settings, n_lags=n_lags, max_delay=delay, fmax=resolved, mic_positions=positions
        )

    def _check_unseen(self, audio: Audio) -> None:
        super()._check_unseen(audio)
        if self.max_delay is None and self.mic_positions is None:
            delay = observed_delay(audio)
            # Moving sources and echoes blur the estimate, so only a clear excess counts.
            if delay > 1.5 * self.recipe_.max_delay:
                raise AudioError(
                    f"{audio.name} has delays of {1000 * delay:.2g} ms between its channels, but "
                    f"the lags found at fit end at {1000 * self.recipe_.max_delay:.2g} ms. Fit "
                    f"again with {spelled('mic_positions')} or {spelled('max_delay')}."
                )
