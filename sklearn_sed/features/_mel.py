"""Log mel-band energies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike
from ..runtime import Reach
from ._bands import BandRecipe, band_settings
from ._downmix import MEMORY_FRAMES, START_FRAMES, frame_weights, independent_bins
from ._recipe import Symmetry
from ._spectra import decibels
from ._spectral import SpectralFeaturizer
from ._types import ArrayT


@dataclass(frozen=True, kw_only=True)
class MelRecipe(BandRecipe):
    """Band levels of each channel or, without `n_channels`, of all together."""

    spatial: ClassVar[bool] = False
    floor: float = 1e-14  # far under any recorder's noise, so that a gain shifts every level alike
    # How channels are merged. Older models take a plain mean of "power", or of "samples".
    downmix: str = "weighted"

    @property
    def averages_samples(self) -> bool:
        return self.n_channels is None and self.downmix == "samples"

    @property
    def level_channels(self) -> int:
        return self.n_channels or 1

    @property
    def downmix_frames(self) -> int:
        merges = self.n_channels is None and self.channel is None
        return MEMORY_FRAMES if merges and self.downmix == "weighted" else 0

    @property
    def reach(self) -> Reach:
        reach = super().reach
        if not self.downmix_frames:
            return reach
        start = max(reach.start, START_FRAMES + reach.after)
        return reach._replace(before=reach.before + self.downmix_frames, start=start)

    @property
    def independent_bins(self) -> torch.Tensor:
        return independent_bins(self.band_corners(), self.frame_length / self.sample_rate)

    def convert(self, spectrum: torch.Tensor) -> torch.Tensor:
        return self.band_power(spectrum)

    def finish(self, values: torch.Tensor) -> torch.Tensor:
        energy = self._merge_channels(values) if self.n_channels is None else values
        return decibels(energy, self.floor)

    def _merge_channels(self, energy: torch.Tensor) -> torch.Tensor:
        n_channels, count = energy.shape[:2]
        if not torch.jit.is_tracing() and n_channels == 1:
            return energy
        if not self.downmix_frames:
            return energy.mean(dim=0, keepdim=True)
        # A traced graph can't skip this for mono audio, but there the first weight serves for all.
        weights = frame_weights(energy[:, : 1 + count * (n_channels - 1)], self.independent_bins)
        return (weights[:, :, None] * energy).sum(dim=0, keepdim=True)

    def levels(self, values: ArrayT) -> ArrayT:
        return values[..., : self.level_channels, :, :]

    def store_levels(self, values: np.ndarray, levels: np.ndarray) -> None:
        self.levels(values)[:] = levels

    def gain_response(self) -> np.ndarray:
        return np.ones((self.n_mels, self.level_channels), np.float32)

    def can_swap(self, symmetry: Symmetry) -> bool:
        return self.channel is None and self.n_channels in (None, len(symmetry.order))

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        return values if self.n_channels is None else values[symmetry.order]


class MelBandEnergy(SpectralFeaturizer):
    """Mel-band energies in dB, of shape ``(frames, n_mels, channels)``.

    Parameters
    ----------
    n_mels : int, default=40
        Number of bands.
    mono : bool, default=False
        Average the channels' powers, without one that only hisses, so that any channel count is
        accepted. This also happens when `fit` sees both mono and stereo recordings.
    fmin, fmax : float, default=0, None
        Frequency range in Hz; by default up to half the sample rate.
    frame_duration, hop_duration : float, default=0.04, 0.02
        Length and spacing of frames, in seconds.
    sample_rate : int, optional
        All audio is resampled to it. By default the rate of most recordings at `fit`.
    channel : int, optional
        Use only this channel, counted from 0. Mono recordings are used as they are.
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
        mono: bool = False,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.n_mels = n_mels
        self.mono = mono
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.channel = channel
        self.n_jobs = n_jobs
        self.memory = memory

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> MelRecipe:
        settings = self._framing(recordings)
        if self.mono or {audio.n_channels for audio in recordings} == {1, 2}:
            settings["n_channels"] = None
        bands = band_settings(settings["sample_rate"], self.n_mels, self.fmin, self.fmax)
        return MelRecipe(**settings, **bands)

    def _channel_advice(self) -> str:
        return "For detection alone, fit with MelBandEnergy(mono=True), which takes any number."
