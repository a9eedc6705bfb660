"""Generalized cross-correlation with phase transform."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from .._audio import Audio
from .._core import Recipe
from .._utils import check_count, check_number
from ..exceptions import AudioError, InputError
from ..geometry import SPEED_OF_SOUND, aperture, resolve_positions
from ._base import Convert, Featurizer, require_array
from ._delays import covering_delay, observed_delay
from ._spectra import fft_length, pair_products, whiten


class GCCPHAT(Featurizer):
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
        All audio is resampled to it. By default the lowest rate seen at `fit`.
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

    _kind = "gcc"

    def __init__(
        self,
        n_lags: int = 12,
        *,
        max_delay: float | None = None,
        mic_positions: Any = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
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
        return _lags(self.recipe_)

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        require_array(recordings, "GCCPHAT")
        n_lags = check_count(self.n_lags, "n_lags", 2)
        if self.mic_positions is not None:
            positions = resolve_positions(self.mic_positions)
            recipe = recipe.with_positions(positions)
            delay = aperture(positions) / SPEED_OF_SOUND
        if self.max_delay is not None:
            delay = check_number(self.max_delay, "max_delay", above=True)
        elif self.mic_positions is None:
            delay = covering_delay(max(map(observed_delay, recordings)))
        if delay > self.frame_duration / 2:
            raise InputError(
                f"Delays of up to {delay:g} s don't fit frames of {self.frame_duration:g} s. Are "
                "max_delay in seconds and mic_positions in metres? If so, raise frame_duration."
            )
        resolved = min(recipe.sample_rate / 2, (n_lags - 1) / (4 * delay))
        return replace(recipe, n_lags=n_lags, max_delay=delay, fmax=resolved)

    def _check_unseen(self, audio: Audio) -> None:
        if self.max_delay is None and self.mic_positions is None:
            delay = observed_delay(audio)
            # Moving sources and echoes blur the estimate, so only a clear excess counts.
            if delay > 1.5 * self.recipe_.max_delay:
                raise AudioError(
                    f"{audio.name} has delays of {1000 * delay:.2g} ms between its channels, but "
                    f"the lags found at fit end at {1000 * self.recipe_.max_delay:.2g} ms. Fit "
                    "again with mic_positions or max_delay."
                )

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        basis = _lag_basis(recipe)

        def convert(spectrum: torch.Tensor) -> torch.Tensor:
            cross = pair_products(whiten(spectrum[..., : len(basis) // 2]))
            return (torch.view_as_real(cross).flatten(2) @ basis).permute(1, 2, 0)

        return convert


def _lags(recipe: Recipe) -> np.ndarray:
    return np.linspace(-recipe.max_delay, recipe.max_delay, recipe.n_lags)


@lru_cache(maxsize=16)
def _lag_basis(recipe: Recipe) -> torch.Tensor:
    """The inverse transform at the wanted lags only, for interleaved real and imaginary parts."""
    frequencies = np.fft.rfftfreq(fft_length(recipe), 1 / recipe.sample_rate)
    frequencies = frequencies[frequencies <= recipe.fmax]
    weights = np.where(np.isin(frequencies, [0, recipe.sample_rate / 2]), 1.0, 2.0)
    phase = 2 * np.pi * np.outer(frequencies, _lags(recipe))
    basis = np.stack([np.cos(phase), -np.sin(phase)], axis=1) * weights[:, None, None]
    return torch.from_numpy((basis / weights.sum()).reshape(-1, recipe.n_lags).astype(np.float32))
