"""Frame-wise features and scores, each with its frame rate."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..exceptions import InputError
from ._event import Label

if TYPE_CHECKING:
    from ..features import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """The frames of one recording. Frame ``k`` is centred on ``k / frame_rate`` seconds.

    Parameters
    ----------
    values : array of shape (frames, bins, channels) or (frames, bins)
        Stored as read-only float32 with three axes.
    frame_rate : float
        The exact rate, ``sample_rate / hop_samples``.
    duration : float, optional
        Seconds of audio; by default ``frames / frame_rate``.
    origin : str, optional
        The recording's path or name, for error messages.
    fingerprint : str, optional
        Identifies the audio for the leak warning; by default a hash of `values`.
    recipe, source_rate : optional
        Set by this package's featurizers. Leave it out for custom features.
    """

    values: np.ndarray
    frame_rate: float
    duration: float = None  # type: ignore[assignment]  # filled in below
    origin: str | None = None
    fingerprint: str | None = None
    recipe: Recipe | None = None
    source_rate: int | None = None  # of the audio, before any resampling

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
        _set_values_and_timing(self, values)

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
        Vectors toward each class's strongest source, from detectors that localize.
    peaks : array of shape (frames, classes, candidates, 6), optional
        Candidates for each class's sources, the strongest first: x, y, z, the candidate's share of
        the evidence, the probability of at least that many sources, and the distance in metres.
        A z or a distance that the detector doesn't know is NaN. Far from any score of the class
        above 0.01, the rest may be 0, as is the direction then.
    levels : array of shape (frames, bands), optional
        Band levels in dB, from which events get their frequency bounds.
    band_edges : array of shape (bands + 1,), optional
        Where those bands begin and end, in Hz.
    edges : array of shape (frames + 1,), optional
        The times at which the frames begin and end, if they aren't centred as above. Scores that
        were read from a table have them.
    """

    values: np.ndarray
    frame_rate: float
    classes: tuple[Label, ...]
    duration: float = None  # type: ignore[assignment]  # filled in below
    directions: np.ndarray | None = None
    peaks: np.ndarray | None = None
    levels: np.ndarray | None = None
    band_edges: np.ndarray | None = None
    edges: np.ndarray | None = None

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
        if self.peaks is not None and self.peaks.shape[:2] + self.peaks.shape[3:] != (
            *values.shape,
            6,
        ):
            raise InputError(f"peaks need the shape {(*values.shape, 'candidates', 6)}.")
        if self.levels is not None and self.levels.shape != (
            len(values),
            np.asarray(self.band_edges).size - 1,
        ):
            raise InputError("levels need a row for each frame, and band_edges around each column.")
        if self.edges is not None:
            edges = np.asarray(self.edges, float)
            if edges.shape != (len(values) + 1,) or not (np.diff(edges, prepend=0) >= 0).all():
                raise InputError(f"edges must be {len(values) + 1} rising times, from 0 or later.")
            object.__setattr__(self, "edges", edges)
            if self.duration is None:
                object.__setattr__(self, "duration", edges[-1])
        object.__setattr__(self, "classes", classes)
        _set_values_and_timing(self, values)

    def of_class(self, label: Label) -> FrameScores:
        """Return the scores, and any directions, of one class."""
        column = self.classes.index(label)
        columns = {
            name: array[:, column : column + 1]
            for name in ("values", "directions", "peaks")
            if (array := getattr(self, name)) is not None
        }
        return replace(self, classes=(label,), **columns)

    def frame_edges(self, origin: int = 0) -> np.ndarray:
        """Return the ``frames + 1`` times at which frames begin and end, from 0 to `duration`.

        For an excerpt, `origin` is the number of its first frame in the whole.
        """
        if self.edges is not None:
            return self.edges.clip(0, self.duration)
        edges = (origin + np.arange(len(self.values) + 1) - 0.5) / self.frame_rate
        # Extend the last frame to the end of the audio, by at most one frame.
        edges[-1] += 1 / self.frame_rate
        return np.clip(edges, 0, self.duration)

    def __repr__(self) -> str:
        return f"FrameScores(shape={self.values.shape}, frame_rate={self.frame_rate:g})"


def _set_values_and_timing(frames: Features | FrameScores, values: np.ndarray) -> None:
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
