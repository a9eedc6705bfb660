"""Mel bands, for the kinds of feature that have them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, TypedDict

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.nn.functional import embedding_bag

from .._utils import check_count, check_number
from ..exceptions import InputError
from ._spectra import power
from ._spectral import SpectralRecipe

# Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
_KNEE, _KNEE_MELS, _STEP = 1000.0, 15.0, np.log(6.4) / 27


@dataclass(frozen=True, kw_only=True)
class BandRecipe(SpectralRecipe):
    banded: ClassVar[bool] = True
    n_mels: int
    fmin: float
    fmax: float

    @property
    def highest_frequency(self) -> float:
        return self.fmax

    @property
    def fft_length(self) -> int:
        return 2 * (len(self.bank) - 1)

    @property
    def bank(self) -> torch.Tensor:
        return mel_bank(self.sample_rate, self.frame_length, self.n_mels, self.fmin, self.fmax)

    def band_power(self, spectrum: torch.Tensor) -> torch.Tensor:
        """Return ``power(spectrum) @ bank``, without multiplying by the bank's zeros."""
        if torch.jit.is_tracing():
            return power(spectrum) @ self.bank
        # A row for each real and imaginary part. A band is then a weighted sum of a few rows.
        squares = _transposed(torch.view_as_real(spectrum).flatten(2).flatten(0, 1)).square_()
        rows, starts, weights = _sparse_bank(self)
        sums = embedding_bag(rows, squares, starts, mode="sum", per_sample_weights=weights)
        return sums.T.unflatten(0, spectrum.shape[:2])

    def band_corners(self) -> np.ndarray:
        return mel_corners(self.n_mels, self.fmin, self.fmax)

    def blend_bands(
        self, values: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        """Let each band follow whichever sound is louder in it."""
        nearest = np.abs(corners[1:-1, None] - self.band_corners()[1:-1]).argmin(axis=0)
        return values + share[..., nearest] * (other - values)


@lru_cache(maxsize=16)
def _sparse_bank(recipe: BandRecipe) -> tuple[torch.Tensor, ...]:
    """Return the rows of all bands, where each band's start, and their weights.

    Each frequency has two rows, for its real and its imaginary part.
    """
    bank = recipe.bank.numpy().T.repeat(2, axis=1)
    bands, rows = bank.nonzero()
    starts = np.searchsorted(bands, np.arange(recipe.n_mels))
    return tuple(torch.from_numpy(part.copy()) for part in (rows, starts, bank[bands, rows]))


def _transposed(matrix: torch.Tensor) -> torch.Tensor:
    """Return a contiguous copy of ``matrix.T``.

    Shuffling one pixel's channels does just that, with torch's only vectorized transposition.
    """
    pixel = matrix.reshape(1, 1, 1, -1).permute(0, 3, 1, 2)
    return torch.channel_shuffle(pixel, len(matrix)).reshape(-1, len(matrix))


class BandSettings(TypedDict):
    n_mels: int
    fmin: float
    fmax: float


def band_settings(sample_rate: int, n_mels: int, fmin: float, fmax: float | None) -> BandSettings:
    """Return checked settings for a :class:`BandRecipe`."""
    nyquist = sample_rate / 2
    high = nyquist if fmax is None else check_number(fmax, "fmax", above=True)
    if high > nyquist:
        raise InputError(
            f"fmax={high:g} is above the Nyquist frequency, {nyquist:g} Hz at a sample rate of "
            f"{sample_rate}. Lower fmax, or use recordings with a higher rate."
        )
    if check_number(fmin, "fmin") >= high:
        raise InputError(f"fmin={fmin:g} must be below fmax, which is {high:g} Hz.")
    return {"n_mels": check_count(n_mels, "n_mels"), "fmin": float(fmin), "fmax": high}


def to_mels(hertz: ArrayLike) -> np.ndarray:
    ratio = np.asarray(hertz) / _KNEE
    return _KNEE_MELS * np.minimum(ratio, 1) + np.log(np.maximum(ratio, 1)) / _STEP


def mel_corners(n_mels: int, fmin: float, fmax: float) -> np.ndarray:
    """Return ``n_mels + 2`` frequencies that are evenly spaced in mels."""
    mels = np.linspace(to_mels(fmin), to_mels(fmax), n_mels + 2)
    above = np.exp(_STEP * np.maximum(mels - _KNEE_MELS, 0))
    return _KNEE * np.minimum(mels / _KNEE_MELS, 1) * above


@lru_cache(maxsize=16)
def mel_bank(rate: int, frame_length: int, n_mels: int, fmin: float, fmax: float) -> torch.Tensor:
    """Return triangles of equal area as ``(frequencies, bands)``.

    The transform is the frame rounded up to a power of two, and further if a band would be empty.
    """
    corners = mel_corners(n_mels, fmin, fmax)
    needed = max(frame_length, int(1.01 * rate / (corners[2] - corners[0])) + 1)
    if needed * n_mels > 2**27:
        raise InputError(
            f"{n_mels} bands between {fmin:g} and {fmax:g} Hz are too narrow at {rate} Hz. Use "
            "fewer bands, or a lower sample_rate."
        )
    frequencies = np.fft.rfftfreq(1 << (needed - 1).bit_length(), 1 / rate)
    bank = np.empty((len(frequencies), n_mels), np.float32)
    for band in range(n_mels):
        low, peak, high = corners[band : band + 3]
        bank[:, band] = np.interp(frequencies, [low, peak, high], [0, 2 / (high - low), 0])
    return torch.from_numpy(bank)
