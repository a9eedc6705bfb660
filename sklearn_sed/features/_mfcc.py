"""Mel-frequency cepstral coefficients with their deltas."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import torch

from .._audio import Audio
from .._core import TargetsLike
from .._utils import MemoryLike, check_count
from ..exceptions import InputError
from ..runtime import Reach
from ._bands import band_settings
from ._mel import MelRecipe
from ._spectral import SpectralFeaturizer
from ._types import ArrayT

DELTA_WIDTH = 9
_STEPS = np.arange(DELTA_WIDTH) - DELTA_WIDTH // 2
_CURVE = _STEPS**2 - (_STEPS**2).mean()
# Slope and curvature of a least-squares fit over the window (Savitzky-Golay filters).
_KERNELS = np.array([_STEPS / (_STEPS @ _STEPS), 2 * _CURVE / (_CURVE @ _CURVE)], np.float32)


@dataclass(frozen=True, kw_only=True)
class MFCCRecipe(MelRecipe):
    banded: ClassVar[bool] = False
    maskable: ClassVar[bool] = False
    n_mfcc: int

    @property
    def level_channels(self) -> int:
        return 0

    @property
    def reach(self) -> Reach:
        reach = super().reach
        start = max(reach.start, reach.after + DELTA_WIDTH)
        before, after = reach.before + DELTA_WIDTH, reach.after + DELTA_WIDTH // 2
        return reach._replace(before=before, after=after, start=start)

    def finish(self, values: torch.Tensor) -> torch.Tensor:
        return self._from_levels(super().finish(values)[0])[None]

    def levels(self, values: ArrayT) -> ArrayT:
        """Return band levels, which are smoothed, since the higher coefficients are gone."""
        matrix = dct_matrix(self.n_mels, self.n_mfcc).T
        cepstra = values[..., : self.n_mfcc]
        return cepstra @ (matrix if isinstance(cepstra, np.ndarray) else torch.from_numpy(matrix))

    def store_levels(self, values: np.ndarray, levels: np.ndarray) -> None:
        values[:] = self._from_levels(torch.from_numpy(levels)).numpy()

    def gain_response(self) -> np.ndarray:
        return np.eye(3 * self.n_mfcc, 1, dtype=np.float32) * np.float32(self.n_mels**0.5)

    def _from_levels(self, levels: torch.Tensor) -> torch.Tensor:
        cepstra = levels @ torch.from_numpy(dct_matrix(self.n_mels, self.n_mfcc))
        return torch.cat([cepstra, deltas(cepstra)], dim=-1)


@cache
def dct_matrix(n_mels: int, n_mfcc: int) -> np.ndarray:
    """Return the orthonormal ``(n_mels, n_mfcc)`` matrix from band levels to cepstra."""
    cosines = np.cos(np.pi / n_mels * np.outer(np.arange(n_mels) + 0.5, np.arange(n_mfcc)))
    return (cosines / np.linalg.norm(cosines, axis=0)).astype(np.float32)


def deltas(cepstra: torch.Tensor) -> torch.Tensor:
    """Return ``(..., frames, 2 * n)``: first, then second differences of ``(..., frames, n)``.

    Frames near an end repeat the nearest full window's value. A clip shorter than the window
    is extended with its own first and last frames.
    """
    count, half = cepstra.shape[-2], DELTA_WIDTH // 2
    frames = torch.arange(count)
    is_long = frames[-1] >= 2 * half
    centres = torch.where(is_long, frames.clamp(min=half).clamp(max=count - 1 - half), frames)
    near = (centres[:, None] + torch.from_numpy(_STEPS)).clamp(min=0).clamp(max=count - 1)
    windows = cepstra.index_select(-2, near.T.flatten())
    both = torch.from_numpy(_KERNELS) @ windows.reshape(*cepstra.shape[:-2], DELTA_WIDTH, -1)
    return torch.cat([both.select(-2, k).reshape(cepstra.shape) for k in range(2)], dim=-1)


class MFCCDelta(SpectralFeaturizer):
    """MFCCs, their deltas and delta-deltas, of shape ``(frames, 3 * n_mfcc, 1)``.

    The channels' powers are averaged, without one that only hisses. Deltas span nine frames.

    Parameters
    ----------
    n_mfcc : int, default=20
        Number of coefficients, the zeroth included.
    n_mels : int, default=40
        Number of mel bands behind them.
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
        n_mfcc: int = 20,
        n_mels: int = 40,
        *,
        fmin: float = 0.0,
        fmax: float | None = None,
        frame_duration: float = 0.04,
        hop_duration: float = 0.02,
        sample_rate: int | None = None,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.n_mfcc = n_mfcc
        self.n_mels = n_mels
        self.fmin = fmin
        self.fmax = fmax
        self.frame_duration = frame_duration
        self.hop_duration = hop_duration
        self.sample_rate = sample_rate
        self.channel = channel
        self.n_jobs = n_jobs
        self.memory = memory

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> MFCCRecipe:
        settings = self._framing(recordings)
        settings["n_channels"] = None
        bands = band_settings(settings["sample_rate"], self.n_mels, self.fmin, self.fmax)
        if check_count(self.n_mfcc, "n_mfcc") > bands["n_mels"]:
            raise InputError(f"n_mfcc={self.n_mfcc} can't exceed n_mels={self.n_mels}.")
        return MFCCRecipe(**settings, **bands, n_mfcc=int(self.n_mfcc))
