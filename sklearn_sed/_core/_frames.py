"""Frame-wise data that carries its own clock."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..exceptions import InputError
from ._event import Label


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a featurizer's output. It also says which augmentation is valid."""

    kind: str  # "mel", "mfcc", "gcc", "intensity" or "salsa"
    sample_rate: int
    frame_length: int
    hop_length: int
    n_channels: int | None  # None: channels are averaged first
    n_mels: int = 0
    fmin: float = 0.0
    fmax: float = 0.0
    n_mfcc: int = 0
    n_lags: int = 0
    max_delay: float = 0.0
    max_phase_frequency: float = 0.0
    mic_positions: tuple[tuple[float, ...], ...] | None = None

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop_length

    def with_positions(self, positions: np.ndarray) -> Recipe:
        rows = tuple(map(tuple, positions.tolist()))
        return replace(self, mic_positions=rows, n_channels=len(rows))


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """The frames of one recording. Frame ``k`` is centred on ``k / frame_rate`` seconds.

    Parameters
    ----------
    values : array of shape (frames, bins, channels) or (frames, bins)
        Stored as read-only float32 with three axes.
    frame_rate : float
        The true rate, ``sample_rate / hop_samples``.
    duration : float, optional
        Seconds of audio; by default ``frames / frame_rate``.
    origin : str, optional
        The recording's path or name, for error messages.
    fingerprint : str, optional
        Identifies the audio for the leak warning; by default a hash of `values` serves.
    recipe : optional
        Set by this package's featurizers. Leave it out for your own features.
    """

    values: np.ndarray
    frame_rate: float
    duration: float = None  # type: ignore[assignment]  # filled in below
    origin: str | None = None
    fingerprint: str | None = None
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        where = f"{self.origin}: " if self.origin else ""
        values = np.asanyarray(self.values, dtype=np.float32)
        if values.ndim == 2:
            values = values[:, :, None]
        if values.ndim != 3 or values.size == 0:
            raise InputError(
                f"{where}features need the shape (frames, bins, channels), got {values.shape}."
            )
        if not np.isfinite([values.min(), values.max()]).all():
            raise InputError(f"{where}features hold NaN or infinite values. Replace them.")
        _set_values_and_clock(self, values)

    @property
    def shape(self) -> tuple[int, ...]:
        """``(frames, bins, channels)``."""
        return self.values.shape

    def digest(self) -> str:
        """Return a hash of the values."""
        return hashlib.sha256(np.ascontiguousarray(self.values).data).hexdigest()

    def __repr__(self) -> str:
        origin = f", origin={self.origin!r}" if self.origin else ""
        return f"Features(shape={self.shape}, frame_rate={self.frame_rate:g}{origin})"


@dataclass(frozen=True, eq=False, repr=False)
class FrameScores:
    """A detector's output for one recording, before decoding into events.

    Parameters
    ----------
    values : array of shape (frames, classes)
        Scores in [0, 1]. Frame ``k`` is centred on ``k / frame_rate`` seconds.
    frame_rate : float
        Frames a second.
    classes : sequence
        The label of each column.
    duration : float, optional
        Seconds of audio; by default ``frames / frame_rate``.
    directions : array of shape (frames, classes, 3), optional
        Vectors toward each class's source, from detectors that localize.
    """

    values: np.ndarray
    frame_rate: float
    classes: tuple[Label, ...]
    duration: float = None  # type: ignore[assignment]  # filled in below
    directions: np.ndarray | None = None

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float32)
        classes = tuple(c.item() if isinstance(c, np.generic) else c for c in self.classes)
        if values.shape[1:] != (len(classes),) or len(values) == 0:
            raise InputError(
                f"scores need the shape (frames, {len(classes)} classes), got {values.shape}."
            )
        if values.size and not 0 <= values.min() <= values.max() <= 1:
            raise InputError("scores must lie between 0 and 1.")
        if self.directions is not None and self.directions.shape != (*values.shape, 3):
            raise InputError(f"directions need the shape {(*values.shape, 3)}.")
        object.__setattr__(self, "classes", classes)
        _set_values_and_clock(self, values)

    def frame_edges(self) -> np.ndarray:
        """Return the ``frames + 1`` times at which frames begin and end, from 0 to `duration`."""
        edges = (np.arange(len(self.values) + 1) - 0.5) / self.frame_rate
        # The last frame takes the tail, but not one longer than a frame.
        edges[-1] += 1 / self.frame_rate
        return np.clip(edges, 0, self.duration)

    def __repr__(self) -> str:
        return f"FrameScores(shape={self.values.shape}, frame_rate={self.frame_rate:g})"


def _set_values_and_clock(frames: Any, values: np.ndarray) -> None:
    if not 0 < frames.frame_rate < np.inf:
        raise InputError(f"frame_rate must be a positive number, got {frames.frame_rate!r}.")
    duration = len(values) / frames.frame_rate if frames.duration is None else frames.duration
    if not 0 <= duration < np.inf:
        raise InputError(f"duration must be a number of seconds, got {duration!r}.")
    values = values.view()
    values.flags.writeable = False
    object.__setattr__(frames, "values", values)
    object.__setattr__(frames, "frame_rate", float(frames.frame_rate))
    object.__setattr__(frames, "duration", float(duration))
