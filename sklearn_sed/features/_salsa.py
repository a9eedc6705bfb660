"""SALSA-Lite: band levels with aligned phase differences."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import torch

from .._audio import Audio
from .._core import Recipe
from .._utils import check_number
from ..geometry import SPEED_OF_SOUND, aperture, resolve_positions
from ._base import Convert, Featurizer, require_array, with_bands
from ._delays import covering_delay, observed_delay
from ._spectra import decibels, fft_length, mel_bank, power

_LOWEST_PHASE_FREQUENCY = 50.0  # below it, phase noise divided by frequency swamps the delay


class SALSALite(Featurizer):
    """Levels and path differences by band, of shape ``(frames, n_mels, 2 * channels - 1)``.

    The first channels are mel-band energies in dB. The others say how many metres farther the
    sound travels to each later microphone than to the first: the phase difference scaled by
    wavelength, as in SALSA-Lite (Nguyen et al., 2022). Here it is averaged over mel bands,
    weighted by power, and is zero where the phase is ambiguous.

    Parameters
    ----------
    n_mels : int, default=40
        Number of bands.
    mic_positions : array of shape (n, 3) or "tetrahedral", optional
        Metres. Also lets a detector augment by swapping channels.
    max_phase_frequency : float, optional
        Highest frequency, in Hz, whose phase is used. By default where the array is half a
        wavelength wide; without `mic_positions`, `fit` measures that width.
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

    _kind = "salsa"

    def __init__(
        self,
        n_mels: int = 40,
        *,
        mic_positions: Any = None,
        max_phase_frequency: float | None = None,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.n_mels = n_mels
        self.mic_positions = mic_positions
        self.max_phase_frequency = max_phase_frequency
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        require_array(recordings, "SALSALite")
        if self.mic_positions is not None:
            positions = resolve_positions(self.mic_positions)
            recipe = recipe.with_positions(positions)
            limit = SPEED_OF_SOUND / aperture(positions) / 2
        if self.max_phase_frequency is not None:
            limit = check_number(self.max_phase_frequency, "max_phase_frequency", above=True)
        elif self.mic_positions is None:
            limit = 1 / covering_delay(max(map(observed_delay, recordings))) / 2
        recipe = replace(recipe, max_phase_frequency=limit)
        return with_bands(recipe, self.n_mels, self.fmin, self.fmax)

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        bank = mel_bank(recipe)
        frequencies = torch.fft.rfftfreq(fft_length(recipe), 1 / recipe.sample_rate).float()
        usable = slice(
            int((frequencies < _LOWEST_PHASE_FREQUENCY).sum()),
            int((frequencies <= recipe.max_phase_frequency).sum()),
        )
        to_metres = -SPEED_OF_SOUND / (2 * math.pi * frequencies[usable])

        def convert(spectrum: torch.Tensor) -> torch.Tensor:
            energy = power(spectrum)
            weight = energy[..., usable].mean(dim=0)
            metres = (spectrum[1:, :, usable] * spectrum[0, :, usable].conj()).angle() * to_metres
            paths = (metres * weight) @ bank[usable] / (weight @ bank[usable]).clamp_(min=1e-30)
            return torch.cat([decibels(energy @ bank), paths]).permute(1, 2, 0)

        return convert
