"""Log mel-band energies."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._audio import Audio
from .._core import Recipe
from ._base import Convert, Featurizer, with_bands
from ._spectra import decibels, mel_bank, power


class MelBandEnergy(Featurizer):
    """Mel-band energies in dB, of shape ``(frames, n_mels, channels)``.

    Parameters
    ----------
    n_mels : int, default=40
        Number of bands.
    mono : bool, default=False
        Average the channels first, so that any channel count is accepted. This also happens
        when `fit` sees both mono and stereo recordings.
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

    _kind = "mel"

    def __init__(
        self,
        n_mels: int = 40,
        *,
        mono: bool = False,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.n_mels = n_mels
        self.mono = mono
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        if self.mono or {audio.n_channels for audio in recordings} == {1, 2}:
            recipe = replace(recipe, n_channels=None)
        return with_bands(recipe, self.n_mels, self.fmin, self.fmax)

    def _channel_advice(self) -> str:
        return "For detection alone, fit with MelBandEnergy(mono=True), which takes any number."

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        bank = mel_bank(recipe)
        return lambda spectrum: decibels(power(spectrum) @ bank).permute(1, 2, 0)
