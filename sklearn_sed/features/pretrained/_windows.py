"""Cutting audio into a model's windows, and interpolating its outputs to regular frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from ...runtime import Reach
from .._bands import mel_bank, mel_corners
from .._downmix import independent_bins, window_weights
from .._level import Leveling
from .._spectra import power, spectra
from .._types import ArrayT
from ._base import EmbeddingRecipe
from ._encoder import Encoder
from ._signals import SAMPLE_RATE, WINDOW, Bands, gains, interpolation

_BATCH_SAMPLES = 2**18
_PEAK = 0.25  # as Perch's makers prescribe
_MEDIAN = 0.01  # of the samples' magnitudes, which leaves events 40 dB of headroom
_SILENT = 1e-10
_FRAME, _BANDS = 512, 32  # of the spectra by which channels are weighted
_KEPT = 0.75  # of a window's steps; those at its ends have context on one side only


@dataclass(frozen=True, kw_only=True)
class ModelRecipe(EmbeddingRecipe):
    """Each `window` gives `steps` vectors, `step` samples apart, from sample `first` on."""

    output: str | int | None
    window: int
    steps: int
    first: float
    step: float

    @property
    def period(self) -> int:
        """The number of frames that one window gives."""
        return int(_KEPT * (self.steps - 1) * self.step / self.hop_length) + 1

    @property
    def stride(self) -> int:
        return self.period * self.hop_length

    @property
    def lead(self) -> int:
        """The number of samples in a window before its first frame."""
        spare = self.steps - 1 - (self.period - 1) * self.hop_length / self.step
        return round(self.first + spare // 2 * self.step)

    @property
    def leveling(self) -> Leveling:
        """For the running background: ten measurements a second, from ten seconds back."""
        count = max(1, round(10 * self.stride / self.sample_rate))
        back = max(10 * self.sample_rate, self.stride + self.lead)
        ahead = max(self.sample_rate, self.window - self.lead - self.stride)
        return Leveling(count, *(math.ceil(n * count / self.stride) for n in (back, ahead)))

    @property
    def reach(self) -> Reach:
        before, after = self.stride + self.lead, self.window - self.lead
        if self.scaling == "background":
            spacing = self.stride / self.leveling.stride
            before = max(before, math.ceil(self.stride + self.leveling.before * spacing))
            after = max(after, math.ceil(self.stride + self.leveling.after * spacing) + WINDOW)
        hop = self.hop_length
        return Reach(hop, before // hop + 1, after // hop + 1, self.period, at_once=True)

    def embed(self, samples: np.ndarray, encoder: Encoder, keep: slice) -> np.ndarray:
        """Turn ``(channels, n)`` samples into the frames in `keep`, as ``(frames, size, 1)``."""
        samples = self.select_channel(samples)
        start, stop, _ = keep.indices(1 + samples.shape[1] // self.hop_length)
        indices = range(start // self.period, max(start, stop - 1) // self.period + 1)
        steps = self.first + self.step * torch.arange(self.steps, dtype=torch.float64)
        frames = self.lead + self.hop_length * torch.arange(self.period)
        weights = interpolation(steps, frames, max(self.step, self.hop_length)).float().numpy()
        windows = self._windows(samples, indices)
        size, values = max(1, _BATCH_SAMPLES // (self.window * len(samples))), []
        for done in range(0, len(indices), size):
            batch = indices[done : done + size]
            embedded = encoder(np.concatenate([next(windows) for _ in batch]))
            # Channels are embedded one by one, so that they can't cancel.
            embedded = embedded.reshape(len(batch), len(samples), *embedded.shape[1:])
            shares = np.array([self._channel_shares(self._part(samples, n)) for n in batch])
            values.extend(weights @ (shares[:, :, None, None] * embedded).sum(axis=1))
        skipped = indices.start * self.period
        return np.concatenate(values)[start - skipped : stop - skipped, :, None]

    def _part(self, samples: np.ndarray, index: int) -> np.ndarray:
        """Return the samples that lie in a window."""
        start = index * self.stride - self.lead
        return samples[:, max(0, start) : start + self.window]

    def _channel_shares(self, part: np.ndarray) -> np.ndarray:
        """Return each channel's share of a window's embedding, leaving out hiss and dead ones."""
        if len(part) == 1 or part.size == 0 or self.downmix == "mean":
            return np.full(len(part), 1 / len(part), np.float32)
        centred = torch.from_numpy(part - part.mean(axis=1, keepdims=True)).float()
        energy = _band_energy(centred)
        shares = window_weights(energy[None], _bins())[0].numpy()
        return _without_dead(shares, energy.mean(dim=(1, 2)).numpy())

    def _windows(self, samples: np.ndarray, indices: range) -> Iterator[np.ndarray]:
        """Yield ``(channels, window)`` without an offset; beyond the ends lies silence."""
        factors = self._gains(samples, indices.stop) if self.scaling == "background" else None
        for index in indices:
            start = index * self.stride - self.lead
            part = self._part(samples, index).astype(np.float64)
            window = np.zeros((len(samples), self.window), np.float32)
            if part.size:
                part -= part.mean(axis=1, keepdims=True)
                if factors is not None:  # no louder than full scale, which models expect
                    part /= max(1 / factors[index], np.abs(part).max())
                elif self.scaling != "none":
                    part /= self._levels(np.abs(part)).clip(_SILENT)
                window[:, max(0, -start) :][:, : part.shape[1]] = part
            yield window

    def _levels(self, magnitudes: np.ndarray) -> np.ndarray:
        """Return the number that each channel of a window is divided by."""
        peaks = magnitudes.max(axis=1, keepdims=True)
        if self.scaling == "peak":
            return peak_levels(peaks)
        # A brief event doesn't move the median, so it leaves the window's other steps as they are.
        return np.maximum(np.median(magnitudes, axis=1, keepdims=True) / _MEDIAN, peaks)

    def _gains(self, samples: np.ndarray, n_windows: int) -> np.ndarray:
        leveling = self.leveling
        count = leveling.stride
        starts = np.arange(n_windows * count + leveling.after) * self.stride // count
        frames = samples.take(starts[:, None] + np.arange(WINDOW), axis=1, mode="clip")
        return gains(Bands()(torch.from_numpy(frames)), leveling)[count - 1 :: count].numpy()


def channel_shares(windows: torch.Tensor) -> torch.Tensor:
    """Return each channel's share of ``(windows, channels, n)``, for all windows at once."""
    energy = _band_energy((windows - windows.mean(dim=2, keepdim=True)).flatten(0, 1))
    energy = energy.reshape(windows.shape[0], windows.shape[1], -1, _BANDS)
    return _without_dead(window_weights(energy, _bins()), energy.mean(dim=(2, 3)))


def peak_levels(peaks: ArrayT) -> ArrayT:
    """Return what windows with these peaks are divided by."""
    return (peaks / _PEAK).clip(_SILENT)


def _band_energy(samples: torch.Tensor) -> torch.Tensor:
    # The bands only need to tell channels apart, so any rate will do for them.
    bank = mel_bank(SAMPLE_RATE, _FRAME, _BANDS, 0, SAMPLE_RATE / 2)
    pieces = spectra(samples, _FRAME, _FRAME, _FRAME, remove_offset=False)
    return torch.cat([power(piece) @ bank for piece in pieces], dim=1)


def _bins() -> torch.Tensor:
    return independent_bins(mel_corners(_BANDS, 0, SAMPLE_RATE / 2), _FRAME / SAMPLE_RATE)


def _without_dead(shares: ArrayT, powers: ArrayT) -> ArrayT:
    """Scaling lifts a dead channel to the others' level, so lower its share.

    One that is over 10 dB under the mix counts in proportion to its power, as in a mean of powers.
    """
    powers = powers + 1e-30
    mix = (shares[..., None, :] @ powers[..., None])[..., 0]
    shares = shares * (10 * powers / mix).clip(max=1)
    return shares / shares.sum(-1)[..., None]
