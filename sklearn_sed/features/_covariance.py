"""The spatial covariance of an array's channels, in each band."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike
from ..geometry import SPEED_OF_SOUND, spread_directions
from ..runtime import Reach
from ._arrays import (
    LEFT_AND_RIGHT,
    Positions,
    check_array,
    crossing_time,
    foa_symmetries,
    swapped_pairs,
    symmetries_of,
)
from ._bands import BandRecipe, band_settings
from ._recipe import Symmetry
from ._spectra import power, project_pairs
from ._spectral import SpectralFeaturizer

RISE = 3.0  # a bin counts as far as its power exceeds this many times that of the two frames before
STEADY_WEIGHT = 0.03  # of a bin that doesn't rise
USUAL_FMAX = 12_000.0  # Hz
MOST_CYCLES = 10  # of the highest frequency across the array; more would cancel within a band
_CHANNELS = {"foa": 4, "stereo": 2}


@dataclass(frozen=True, kw_only=True)
class CovarianceRecipe(BandRecipe):
    directions_only: ClassVar[bool] = True
    mic_positions: Positions
    ambisonic: bool
    max_delay: float  # seconds that sound takes to cross the array

    @property
    def reach(self) -> Reach:
        reach = super().reach
        return reach._replace(before=reach.before + 2)

    def converter(self) -> Callable[[torch.Tensor], torch.Tensor]:
        recent = torch.zeros(2, len(self.bank), dtype=torch.float32)

        def convert(spectrum: torch.Tensor) -> torch.Tensor:
            nonlocal recent
            powers = power(spectrum)
            recent = torch.cat([recent[-2:], powers.mean(dim=0).clamp(min=1e-30)])
            total, before = recent[2:], (recent[1:-1] + recent[:-2]) / 2
            # Within a band, each bin counts by its magnitude.
            weights = ((1 - RISE * before / total).clamp(min=0) + STEADY_WEIGHT) * total.rsqrt()
            pairs = project_pairs(spectrum * weights.sqrt(), _paired_bank(self))
            sums = torch.cat([(powers * weights) @ self.bank, *pairs.chunk(2, dim=2)])
            return sums / (total.sqrt() @ self.bank)

        return convert

    def steering(self, directions: np.ndarray) -> np.ndarray:
        """Return ``(bands, directions, channels)``: the values of a plane wave from each.

        Without positions, the microphones are taken to lie anywhere within the array's width.
        """
        count = self.n_channels or 1
        if self.ambisonic:
            gains = np.c_[np.ones(len(directions)), directions[:, [1, 2, 0]]]
            waves = np.tile(gains, (self.n_mels, 1, 1))
        else:
            if self.mic_positions is None:
                spread = spread_directions(count) if count > 2 else np.array(LEFT_AND_RIGHT)
                seconds = spread * self.max_delay / 2
            else:
                seconds = np.array(self.mic_positions) / SPEED_OF_SOUND
            centres = self.band_corners()[1:-1, None, None]
            waves = np.exp(2j * np.pi * centres * (directions @ seconds.T))
        first, second = np.triu_indices(count, 1)
        cross = waves[..., second] * waves[..., first].conj()
        return np.concatenate([np.abs(waves) ** 2, cross.real, cross.imag], axis=2)

    def mix(
        self, values: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        return self.blend_bands(values, other, share, corners)

    def symmetries(self) -> list[Symmetry]:
        if self.ambisonic:
            return foa_symmetries()
        return symmetries_of(self.mic_positions, self.n_channels)

    def can_swap(self, symmetry: Symmetry) -> bool:
        return symmetry.array == ("foa" if self.ambisonic else self.mic_positions)

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        order, n = symmetry.order, len(symmetry.order)
        pairs, is_reversed = swapped_pairs(order)
        # Mirroring an ambisonic scene also inverts some of Y, Z and X.
        signs = np.r_[1, symmetry.matrix.sum(axis=1)[[1, 2, 0]]] if self.ambisonic else np.ones(n)
        real = np.outer(signs, signs)[np.triu_indices(n, 1)]
        factors = np.r_[np.ones(n), real, np.where(is_reversed, -real, real)].astype(np.float32)
        return values[np.r_[order, n + pairs, n + len(pairs) + pairs]] * factors[:, None, None]


@lru_cache(maxsize=16)
def _paired_bank(recipe: CovarianceRecipe) -> torch.Tensor:
    """From interleaved real and imaginary parts to the bands of the one, then of the other."""
    paired = np.einsum("fb,ij->fijb", recipe.bank.numpy(), np.eye(2, dtype=np.float32))
    return torch.from_numpy(paired.reshape(2 * len(paired), -1))


class SpatialCovariance(SpectralFeaturizer):
    """How the channels differ in level and phase, of shape ``(frames, n_mels, channels**2)``.

    The last axis has each channel's power, then the real and then the imaginary parts of the
    cross-spectra of the pairs (0, 1), (0, 2), ..., (1, 2), .... All are relative to the mean power.
    Frequencies count most while they rise, since direct sound arrives before its echoes.

    Join it with :class:`AdaptiveBands`. :class:`CRNNSELD` then finds a direction in each band,
    which tells simultaneous sources apart.

    Parameters
    ----------
    n_mels : int, default=24
        Number of bands.
    mic_positions : array of shape (n, 3), "tetrahedral", "foa" or "stereo", optional
        Metres, first-order ambisonics in ACN/SN3D, or two channels at unknown positions. It lets a
        detector augment by swapping channels.
    fmin, fmax : float, default=0, None
        Frequency range in Hz. By default up to 12 kHz, and less for an array over 30 cm wide.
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

    recipe_: CovarianceRecipe

    def __init__(
        self,
        n_mels: int = 24,
        *,
        mic_positions: ArrayLike | str | None = None,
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
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> CovarianceRecipe:
        settings = self._framing(recordings)
        name = self.mic_positions if isinstance(self.mic_positions, str) else ""
        given = None if name in _CHANNELS else self.mic_positions
        positions, count = check_array(recordings, given, "SpatialCovariance")
        settings["n_channels"] = _CHANNELS.get(name, count)
        ambisonic, fmax = name == "foa", self.fmax
        delay = 0.0 if ambisonic else crossing_time(positions, recordings)
        if fmax is None:
            fmax = min(settings["sample_rate"] / 2, USUAL_FMAX, MOST_CYCLES / (delay or 1e-9))
        bands = band_settings(settings["sample_rate"], self.n_mels, self.fmin, fmax)
        return CovarianceRecipe(
            **settings, **bands, mic_positions=positions, ambisonic=ambisonic, max_delay=delay
        )
