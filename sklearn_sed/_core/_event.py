"""One timed, labelled sound."""

from __future__ import annotations

import math
import numbers
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import SupportsFloat

import numpy as np

from .._utils import MAX_TIME, TOLERANCE
from ..exceptions import InputError
from ..geometry import to_angles, to_vector

Label = str | int
# Rows of (time, azimuth, elevation or None[, distance]).
Trajectory = tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True, slots=True, repr=False)
class Event:
    """One sound: what, when, and optionally from where.

    Parameters
    ----------
    onset, offset : float
        Seconds from the start of the recording.
    label : str or int
        The class.
    azimuth, elevation : float, optional
        Degrees. For a moving source, the mean direction, computed if not given. An azimuth may
        stand alone, as it does for a pair or a line of microphones.
    score : float, optional
        A detector's confidence: the mean smoothed score of the frames above the threshold.
    track : int, optional
        The number of the source, to distinguish simultaneous ones.
    trajectory : rows of (time, azimuth[, elevation[, distance]]), optional
        The path of a moving source. Each row holds until the next. An unknown elevation is None.
    low_frequency, high_frequency : float, optional
        The band that the sound fills, in Hz.
    peak_score : float, optional
        The highest smoothed score of the event's frames.
    distance : float, optional
        Metres. For a moving source, the mean, computed if not given.
    """

    onset: float
    offset: float
    label: Label
    azimuth: float | None = None
    elevation: float | None = None
    score: float | None = None
    track: int | None = None
    trajectory: Trajectory | None = None
    low_frequency: float | None = None
    high_frequency: float | None = None
    peak_score: float | None = None
    distance: float | None = None

    def __post_init__(self) -> None:
        onset, offset = to_number(self.onset, "onset"), to_number(self.offset, "offset")
        if onset is None or offset is None:
            raise InputError("an event needs both an onset and an offset.")
        if onset < -TOLERANCE:
            raise InputError(f"onset {onset:g} is negative; times are seconds from the start.")
        if offset < onset:
            raise InputError(
                f"offset {offset:g} is before onset {onset:g}. Give the end time, not a duration."
            )
        if offset > MAX_TIME:
            raise InputError(
                f"offset {offset:g} is past the limit of {MAX_TIME:g} s; times are seconds "
                "from the start of the recording."
            )
        assign = object.__setattr__
        assign(self, "onset", max(onset, 0.0))
        assign(self, "offset", max(offset, 0.0))
        assign(self, "label", to_label(self.label))
        for name in _OPTIONAL_NUMBERS:
            if (value := getattr(self, name)) is not None:
                assign(self, name, to_number(value, name))
        if self.track is not None:
            assign(self, "track", int(self.track))
        if self.trajectory is not None:
            assign(self, "trajectory", _trajectory(self.trajectory))
            self._fill_means()
        self._check_place_and_band()

    def _fill_means(self) -> None:
        """Set a missing direction or distance to the time-weighted mean of the trajectory."""
        if not self.trajectory:
            return
        times, azimuths, elevations, distances = self.path().T
        weights = np.diff(np.clip([self.onset, *times[1:], self.offset], self.onset, self.offset))
        weights += 1e-12
        if self.azimuth is None:
            azimuth, elevation = to_angles(weights @ to_vector(azimuths, np.nan_to_num(elevations)))
            object.__setattr__(self, "azimuth", float(azimuth))
            if not np.isnan(elevations[0]):
                object.__setattr__(self, "elevation", float(elevation))
        if self.distance is None and not np.isnan(distances[0]):
            object.__setattr__(self, "distance", float(weights @ distances / weights.sum()))

    def _check_place_and_band(self) -> None:
        if self.elevation is not None:
            if self.azimuth is None:
                raise InputError("an elevation needs an azimuth; 0 is straight ahead.")
            if abs(self.elevation) > 90 + TOLERANCE:
                raise InputError(
                    f"elevation {self.elevation:g} is outside -90 to 90. Azimuth comes first."
                )
        if self.distance is not None and self.distance < 0:
            raise InputError(f"distance {self.distance:g} is negative; distances are metres.")
        low, high = self.low_frequency or 0.0, self.high_frequency
        if low < 0 or (high is not None and high < low):
            raise InputError(f"the frequencies must rise from 0 Hz or more, got {low:g} to {high}.")

    def path(self) -> np.ndarray:
        """Return rows of (time, azimuth, elevation, distance), with NaN for what is unknown.

        A source that stands still has one row.
        """
        rows = self.trajectory or [(self.onset, self.azimuth, self.elevation)]
        return np.array([(*row, self.distance)[:4] for row in rows], dtype=float)

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return self.offset - self.onset

    def __repr__(self) -> str:
        parts = [f"{self.onset:g}", f"{self.offset:g}", repr(self.label)]
        for name in _OPTIONAL_NUMBERS:
            if (value := getattr(self, name)) is not None:
                parts.append(f"{name}={value:.{6 if 'frequency' in name else 4}g}")
        if self.trajectory:
            parts.append(f"trajectory=<{len(self.trajectory)} rows>")
        return f"Event({', '.join(parts)})"


FIELDS = tuple(field.name for field in fields(Event))
_OPTIONAL_NUMBERS = tuple(name for name in FIELDS[3:] if name != "trajectory")


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """Return the distinct labels, numbers before text."""
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def to_number(value: SupportsFloat | str | None, name: str) -> float | None:
    """Return a finite float, or None for None and NaN."""
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, got {value!r:.80}.") from None
    if math.isinf(number):
        raise InputError(f"{name} must be finite, got {number}.")
    return None if math.isnan(number) else number


def to_label(value: object) -> Label:
    """Return a class label as a plain str or int."""
    if isinstance(value, str):
        # macOS stores accents as separate characters; normalize so that equal names compare equal.
        return unicodedata.normalize("NFC", str(value))
    if isinstance(value, numbers.Real) and float(value).is_integer():
        return int(float(value))
    raise InputError(f"a label is text or a whole number, got {value!r:.80}.")


def _trajectory(rows: Iterable[Iterable[float | None]]) -> Trajectory | None:
    """Return rows of (time, azimuth, elevation or None), and the distance if there is one."""
    try:
        table = np.array([tuple(row) for row in rows], dtype=float)
    except (TypeError, ValueError):
        table = np.empty((1, 0))
    if len(table) == 0:
        return None
    if not 2 <= table.shape[1] <= 4:
        raise InputError("a trajectory is rows of (time, azimuth[, elevation[, distance]]).")
    table = np.pad(table, [(0, 0), (0, 4 - table.shape[1])], constant_values=np.nan)
    is_absent = np.isnan(table).all(axis=0) & [False, False, True, True]
    in_order = np.isfinite(table[:, ~is_absent]).all() and (np.diff(table[:, 0]) >= 0).all()
    if not in_order or (np.abs(table[:, 2]) > 90 + TOLERANCE).any() or (table[:, 3] < 0).any():
        raise InputError(
            "a trajectory needs rising times, elevations within -90 to 90, no negative distance, "
            "and the same values in every row."
        )
    cells = np.where(is_absent, np.array(None), table)
    return tuple(map(tuple, cells[:, : 3 if is_absent[3] else 4].tolist()))
