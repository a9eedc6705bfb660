"""Short-time spectra in cache-sized blocks, and mel bands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import torch

from .._core import Recipe
from ..exceptions import InputError

POWER_FLOOR = 1e-10
BLOCK_VALUES = 2**19


def fft_length(recipe: Recipe) -> int:
    """The frame length rounded up to a power of two, and further if a mel band would be empty."""
    if recipe.n_mels:
        return 2 * (len(mel_bank(recipe)) - 1)
    return 1 << (recipe.frame_length - 1).bit_length()


@lru_cache(maxsize=16)
def mel_bank(recipe: Recipe) -> torch.Tensor:
    """Return librosa's filter bank as ``(frequencies, bands)``."""
    from librosa import filters, mel_frequencies

    corners = mel_frequencies(recipe.n_mels + 2, fmin=recipe.fmin, fmax=recipe.fmax)
    narrowest = corners[2] - corners[0]
    needed = max(recipe.frame_length, int(1.01 * recipe.sample_rate / narrowest) + 1)
    if needed * recipe.n_mels > 2**27:
        raise InputError(
            f"{recipe.n_mels} bands between {recipe.fmin:g} and {recipe.fmax:g} Hz are too narrow "
            f"at {recipe.sample_rate} Hz. Use fewer bands, or a lower sample_rate."
        )
    bank = filters.mel(
        sr=recipe.sample_rate,
        n_fft=1 << (needed - 1).bit_length(),
        n_mels=recipe.n_mels,
        fmin=recipe.fmin,
        fmax=recipe.fmax,
    )
    return torch.from_numpy(bank.T.copy())


def spectra(blocks: Iterable[np.ndarray], n_frames: int, recipe: Recipe) -> Iterator[torch.Tensor]:
    """Yield `n_frames` Hann-windowed spectra in all, as ``(channels, frames, frequencies)``.

    Frame ``k`` is centred on sample ``k * hop_length``; beyond the ends lies silence.
    """
    length, hop, n_fft = recipe.frame_length, recipe.hop_length, fft_length(recipe)
    n_channels = recipe.n_channels or 1
    window = torch.hann_window(length, dtype=torch.float32)
    step = max(1, BLOCK_VALUES // (n_fft * n_channels))
    padded = torch.zeros(n_channels, min(step, n_frames), n_fft, dtype=torch.float32)
    pending = np.zeros((n_channels, (length + 1) // 2), np.float32)
    source = iter(blocks)
    for done in range(0, n_frames, step):
        count = min(step, n_frames - done)
        needed = max((count - 1) * hop + length, count * hop)
        while pending.shape[1] < needed:
            block = next(source, None)
            if block is None:
                block = np.zeros((n_channels, needed), np.float32)
            joined = np.empty((n_channels, pending.shape[1] + block.shape[1]), np.float32)
            pending = np.concatenate([pending, block], axis=1, out=joined)
        frames = torch.from_numpy(pending[:, :needed]).unfold(1, length, hop)[:, :count]
        torch.mul(frames, window, out=padded[:, :count, :length])
        yield torch.fft.rfft(padded[:, :count])
        pending = pending[:, count * hop :]
    for _ in source:  # the reader checks and fingerprints the tail too
        pass


def power(spectrum: torch.Tensor) -> torch.Tensor:
    squares = torch.view_as_real(spectrum).square()
    return squares[..., 0] + squares[..., 1]


def decibels(energy: torch.Tensor) -> torch.Tensor:
    """Convert in place. The floor is fixed, so a frame doesn't depend on the file's peak."""
    return energy.clamp_(min=POWER_FLOOR).log10_().mul_(10)


def whiten(spectrum: torch.Tensor) -> torch.Tensor:
    """Keep only the phase. Digital silence stays zero."""
    return spectrum * power(spectrum).clamp_(min=1e-30).rsqrt_()


def pair_products(spectrum: torch.Tensor) -> torch.Tensor:
    """Return the cross-spectra of the channel pairs (0, 1), (0, 2), ..., (1, 2), ...."""
    n = len(spectrum)
    cross = spectrum.new_empty(n * (n - 1) // 2, *spectrum.shape[1:])
    conjugates = spectrum[:-1].conj_physical()
    for first, part in enumerate(cross.split(list(range(n - 1, 0, -1)))):
        torch.mul(spectrum[first + 1 :], conjugates[first], out=part)
    return cross
