"""Audio held in memory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._utils import MAX_CHANNELS, MAX_SAMPLE_RATE
from ..exceptions import AudioError


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Audio samples with their rate.

    Parameters
    ----------
    samples : array of shape (n,) or (channels, n)
        Stored as float32. Integers are scaled to [-1, 1), as a file's samples would be.
    sample_rate : int
        In Hz.
    name : str, optional
        Used in error messages.
    """

    samples: np.ndarray
    sample_rate: int
    name: str | None = None

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
            raise AudioError(
                "samples must be real numbers of shape (n,) or (channels, n), got "
                f"{samples.dtype} of shape {samples.shape}."
            )
        if samples.ndim == 2 and not 1 <= len(samples) <= MAX_CHANNELS:
            raise AudioError(
                f"samples of shape {samples.shape} would be {len(samples)} channels; the limit "
                f"is {MAX_CHANNELS}. The shape is (channels, n): transpose with samples.T."
            )
        rate = self.sample_rate
        is_number = isinstance(rate, int | float | np.integer | np.floating)
        if not (is_number and 1 <= rate <= MAX_SAMPLE_RATE and rate == int(rate)):
            raise AudioError(
                f"sample_rate must be a whole number of Hz up to {MAX_SAMPLE_RATE}, got {rate!r}."
            )
        scaled = _to_float(samples).view()
        scaled.flags.writeable = False
        object.__setattr__(self, "samples", scaled)
        object.__setattr__(self, "sample_rate", int(rate))

    @property
    def n_channels(self) -> int:
        """Number of channels."""
        return 1 if self.samples.ndim == 1 else len(self.samples)

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return float(self.samples.shape[-1] / self.sample_rate)

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        return f"Recording({name}{self.duration:g} s, {self.n_channels} ch, {self.sample_rate} Hz)"


def _to_float(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    if samples.dtype.itemsize == 8:
        raise AudioError(
            "64-bit integers don't say what full scale is. Convert the samples to their real "
            "width, such as samples.astype('int16'), or to floats in [-1, 1]."
        )
    full_scale = 2.0 ** (8 * samples.dtype.itemsize - 1)
    scaled = samples.astype(np.float32)
    scaled /= full_scale
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled
