"""Mel-frequency cepstral coefficients with their deltas."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from .._audio import Audio
from .._core import Recipe
from .._utils import check_count
from ..exceptions import InputError
from ._base import Convert, Featurizer, with_bands
from ._cepstrum import dct_matrix, deltas
from ._spectra import decibels, mel_bank, power


class MFCCDelta(Featurizer):
    """MFCCs, their deltas and delta-deltas, of shape ``(frames, 3 * n_mfcc, 1)``.

    Channels are averaged first. Deltas span nine frames.

    Parameters
    ----------
    n_mfcc : int, default=20
        Number of coefficients, the zeroth included.
    n_mels : int, default=40
        Number of mel bands behind them.
    fmin, fmax : float, default=0, None
        Frequency range in Hz; by default up to half the sample rate.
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
    """

    _kind = "mfcc"

    def __init__(
        self,
        n_mfcc: int = 20,
        n_mels: int = 40,
        *,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.n_mfcc = n_mfcc
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        recipe = with_bands(recipe, self.n_mels, self.fmin, self.fmax)
        if check_count(self.n_mfcc, "n_mfcc") > recipe.n_mels:
            raise InputError(f"n_mfcc={self.n_mfcc} can't exceed n_mels={self.n_mels}.")
        return replace(recipe, n_mfcc=int(self.n_mfcc), n_channels=None)

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        bank = mel_bank(recipe)
        # The zero columns leave room for the deltas.
        to_cepstra = torch.from_numpy(
            np.pad(dct_matrix(recipe.n_mels, recipe.n_mfcc), [(0, 0), (0, 2 * recipe.n_mfcc)])
        )
        return lambda spectrum: (decibels(power(spectrum[0]) @ bank) @ to_cepstra)[:, :, None]

    @staticmethod
    def _finish(values: np.ndarray, recipe: Recipe) -> None:
        values[:, recipe.n_mfcc :, 0] = deltas(values[:, : recipe.n_mfcc, 0])
