"""YAMNet's mel bands, the background gain of older models, and interpolation in time."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from .._downmix import independent_bins, window_weights
from .._level import SILENCE, Leveling
from .._spectra import power
from .._traced import rfft

SAMPLE_RATE, WINDOW, BANDS = 16_000, 400, 64
_FFT = 512
_BACKGROUND = -26.0  # dB in a band, as from a quiet recording: noise 55 dB under full scale


class Bands(nn.Module):
    """YAMNet's mel magnitudes: ``(channels, frames, 400)`` samples to ``(frames, 64)``."""

    window: torch.Tensor
    bank: torch.Tensor
    bins: torch.Tensor

    def __init__(self, patch: int | None = None) -> None:
        """With `patch`, a hissing channel is left out of each run of so many frames."""
        super().__init__()
        self.patch = patch
        # Triangles of height 1 on the HTK scale.
        mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
        low, high = np.log1p([125 / 700, 7500 / 700])
        corners, spacing = np.linspace(low, high, BANDS + 2, retstep=True)
        bank = np.maximum(0, 1 - np.abs(mels[:, None] - corners[1:-1]) / spacing)
        self.register_buffer("window", torch.hann_window(WINDOW, dtype=torch.float32))
        self.register_buffer("bank", torch.from_numpy(bank.astype(np.float32)))
        self.register_buffer(
            "bins", independent_bins(700 * np.expm1(corners), WINDOW / SAMPLE_RATE)
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        # An offset would leak into the lowest bands, so each frame loses its mean.
        centred = frames - (frames @ self.window / self.window.sum())[..., None]
        powers = power(rfft(centred * self.window, _FFT))
        if self.patch is None or (not torch.jit.is_tracing() and len(frames) == 1):
            return powers.mean(dim=0).sqrt() @ self.bank
        patches = powers.reshape(powers.shape[0], -1, self.patch, _FFT // 2 + 1).transpose(0, 1)
        weights = window_weights(patches @ (self.bank / self.bank.sum(dim=0)), self.bins)
        return (weights[:, :, None, None] * patches).sum(dim=1).flatten(0, 1).sqrt() @ self.bank


def gains(bands: torch.Tensor, leveling: Leveling) -> torch.Tensor:
    """Return, for each row of magnitudes, the factor that gives its background the usual level."""
    background = leveling.background(20 * bands.clamp(min=1e-12).log10())
    return 10 ** ((_BACKGROUND - background.clamp(min=SILENCE)) / 20)


def interpolation(steps: torch.Tensor, frames: torch.Tensor, width: float) -> torch.Tensor:
    """Return ``(frames, steps)`` weights that average the steps within `width` of each frame."""
    weights = (1 - (frames[:, None] - steps).abs() / width).clamp(min=0)
    return weights / weights.sum(dim=1, keepdim=True)
