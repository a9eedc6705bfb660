"""SALSA-Lite: band levels with aligned phase differences."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike, check_number
from ..geometry import SPEED_OF_SOUND
from ._arrays import Positions, check_array, crossing_time, symmetries_of
from ._bands import band_settings
from ._mel import MelRecipe
from ._recipe import Symmetry
from ._spectra import decibels, power
from ._spectral import SpectralFeaturizer

_LOWEST_PHASE_FREQUENCY = 50.0  # below it, phase noise divided by frequency swamps the delay


@dataclass(frozen=True, kw_only=True)
class SALSARecipe(MelRecipe):
    spatial: ClassVar[bool] = True
    max_phase_frequency: float
    mic_positions: Positions

    def convert(self, spectrum: torch.Tensor) -> torch.Tensor:
        frequencies = np.fft.rfftfreq(self.fft_length, 1 / self.sample_rate).astype(np.float32)
        usable = slice(
            int((frequencies < _LOWEST_PHASE_FREQUENCY).sum()),
            int((frequencies <= self.max_phase_frequency).sum()),
        )
        to_metres = torch.from_numpy(-SPEED_OF_SOUND / (2 * math.pi * frequencies[usable]))
        energy, bank = power(spectrum), self.bank
        weight = energy[..., usable].mean(dim=0)
        metres = (spectrum[1:, :, usable] * spectrum[0, :, usable].conj()).angle() * to_metres
        paths = (metres * weight) @ bank[usable] / (weight @ bank[usable]).clamp_(min=1e-30)
        return torch.cat([decibels(energy @ bank, self.floor), paths])

    def finish(self, values: torch.Tensor) -> torch.Tensor:
        return values  # the levels are in dB already

    def gain_response(self) -> np.ndarray:
        return np.pad(super().gain_response(), [(0, 0), (0, self.level_channels - 1)])

    def mix(
        self, values: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        return self.blend_bands(values, other, share, corners)

    def symmetries(self) -> list[Symmetry]:
        return symmetries_of(self.mic_positions, self.n_channels)

    def can_swap(self, symmetry: Symmetry) -> bool:
        return symmetry.array == self.mic_positions

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        order = symmetry.order
        paths = np.concatenate([np.zeros_like(values[:1]), values[len(order) :]])[order]
        return np.concatenate([values[order], paths[1:] - paths[0]])


class SALSALite(SpectralFeaturizer):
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
        All audio is resampled to it. By default the rate of most recordings at `fit`.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.

    Attributes
    ----------
    sample_rate_ : int
        The rate in use.
    """

    def __init__(
        self,
        n_mels: int = 40,
        *,
        mic_positions: ArrayLike | str | None = None,
        max_phase_frequency: float | None = None,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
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

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> SALSARecipe:
        settings = self._framing(recordings)
        positions, settings["n_channels"] = check_array(recordings, self.mic_positions, "SALSALite")
        if self.max_phase_frequency is None:
            limit = 1 / crossing_time(positions, recordings) / 2
        else:
            limit = check_number(self.max_phase_frequency, "max_phase_frequency", above=True)
        bands = band_settings(settings["sample_rate"], self.n_mels, self.fmin, self.fmax)
        return SALSARecipe(**settings, **bands, max_phase_frequency=limit, mic_positions=positions)
