"""Acoustic intensity of first-order ambisonics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike
from ._arrays import foa_symmetries
from ._bands import BandRecipe, band_settings
from ._recipe import Symmetry
from ._spectra import power
from ._spectral import SpectralFeaturizer


@dataclass(frozen=True, kw_only=True)
class IntensityRecipe(BandRecipe):
    def convert(self, spectrum: torch.Tensor) -> torch.Tensor:
        intensity = (spectrum[0].conj() * spectrum[[3, 1, 2]]).real @ self.bank
        energy = power(spectrum).sum(dim=0) @ self.bank / 2
        return intensity / energy.clamp_(min=1e-30)

    def mix(
        self, values: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        return self.blend_bands(values, other, share, corners)

    def symmetries(self) -> list[Symmetry]:
        return foa_symmetries()

    def can_swap(self, symmetry: Symmetry) -> bool:
        return symmetry.array == "foa"

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        return np.tensordot(symmetry.matrix.astype(np.float32), values, axes=1)


class IntensityVector(SpectralFeaturizer):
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
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> IntensityRecipe:
        settings = self._framing(recordings)
        settings["n_channels"] = 4
        bands = band_settings(settings["sample_rate"], self.n_mels, self.fmin, self.fmax)
        return IntensityRecipe(**settings, **bands)

    def _channel_advice(self) -> str:
        return "IntensityVector takes first-order ambisonics: W, Y, Z, X."
