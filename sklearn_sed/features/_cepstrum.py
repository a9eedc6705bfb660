"""Cepstra and their deltas, shared by the featurizer and by augmentation."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.fft import dct

DELTA_WIDTH = 9
_STEPS = np.arange(DELTA_WIDTH) - DELTA_WIDTH // 2
_CURVE = _STEPS**2 - (_STEPS**2).mean()
# Slope and curvature of a least-squares fit over the window (Savitzky-Golay filters).
_KERNELS = np.array([_STEPS / (_STEPS @ _STEPS), 2 * _CURVE / (_CURVE @ _CURVE)], np.float32)


@cache
def dct_matrix(n_mels: int, n_mfcc: int) -> np.ndarray:
    """Return the orthonormal ``(n_mels, n_mfcc)`` matrix from band levels to cepstra."""
    return dct(np.eye(n_mels, dtype=np.float32), norm="ortho")[:, :n_mfcc].copy()


def deltas(cepstra: np.ndarray) -> np.ndarray:
    """Return ``(..., frames, 2 * n)``: first, then second differences of ``(..., frames, n)``.

    Frames near an end repeat the nearest full window's value. A clip shorter than the window
    is extended with its own first and last frames.
    """
    half = DELTA_WIDTH // 2
    margins = [(0, 0)] * (cepstra.ndim - 2) + [(half, half), (0, 0)]
    is_short = cepstra.shape[-2] < DELTA_WIDTH
    frames = np.pad(cepstra, margins, mode="edge") if is_short else cepstra
    windows = np.lib.stride_tricks.sliding_window_view(frames, DELTA_WIDTH, axis=-2)
    both = _KERNELS @ windows.swapaxes(-1, -2)
    both = both.reshape(*both.shape[:-2], -1)
    return both if is_short else np.pad(both, margins, mode="edge")
