"""Acoustic intensity of first-order ambisonics."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch

from .._audio import Audio
from .._core import Recipe
from ._base import Convert, Featurizer, with_bands
from ._spectra import mel_bank, power


class IntensityVector(Featurizer):
    """Where each mel band's sound comes from, of shape ``(frames, n_mels, 3)``.

    The input is first-order ambisonics in ACN/SN3D: channels W, Y, Z, X. The output channels
    are x, y, z of the band's active intensity divided by its energy: a unit vector toward a
    lone source, and a shorter one in a diffuse field.

    Parameters
    ----------
    n_mels : int, default=40
        Number of bands.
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

    _kind = "intensity"

    def __init__(
        self,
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
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        return with_bands(replace(recipe, n_channels=4), self.n_mels, self.fmin, self.fmax)

    def _channel_advice(self) -> str:
        return "IntensityVector takes first-order ambisonics: W, Y, Z, X."

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        bank = mel_bank(recipe)

        def convert(spectrum: torch.Tensor) -> torch.Tensor:
            intensity = (spectrum[0].conj() * spectrum[[3, 1, 2]]).real @ bank
            energy = power(spectrum).sum(dim=0) @ bank / 2
            return (intensity / energy.clamp_(min=1e-30)).permute(1, 2, 0)

        return convert
