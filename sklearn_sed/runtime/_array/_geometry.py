"""The directions that an array can tell apart, and its response to each of them."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...exceptions import AudioError, InputError
from ...geometry import SPEED_OF_SOUND, aperture, resolve_positions, to_vector

MAX_APERTURE = 5.0  # metres; for a wider array, few sources are far enough to have one direction
_N_DIRECTIONS = 1500  # on the sphere, about 5 degrees apart
_GRID_ERROR = math.radians(2.5)  # between a source and the nearest of them
_NEIGHBOURHOOD = 12.0  # degrees
_THIN = 0.03  # an extent below this share of the longest counts as none
_MAX_PAIRS = 32
_LAGS_PER_PERIOD = 24
_MAX_PERIODS = 200  # across the array; higher frequencies are left out


class Geometry:
    """Candidate directions, as unit vectors, with each one's neighbours and the angles to them."""

    n_channels: int
    #: Seconds that sound takes to cross the array.
    crossing_time = 0.0
    highest_frequency = math.inf

    def __init__(self, directions: np.ndarray, *, has_elevation: bool) -> None:
        self.directions, self.has_elevation = directions.astype(np.float32), has_elevation
        cosines = self.directions @ self.directions.T
        count = (cosines > math.cos(math.radians(_NEIGHBOURHOOD))).sum(axis=1).max()
        nearest = np.argpartition(-cosines, count, axis=0)[:count]
        #: Both have the shape (neighbours, directions), and include the direction itself.
        self.neighbours = np.ascontiguousarray(nearest)
        self.angles = np.degrees(np.arccos(np.take_along_axis(cosines, nearest, 0).clip(-1, 1)))

    def cues(self, spectra: np.ndarray) -> np.ndarray:
        """Turn ``(channels, frames, bins)`` into ``(cues, frames, bins)`` that ignore the level."""
        raise NotImplementedError

    def response(self, cues: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Turn one band's ``(cues, cells, bins)`` into ``(cells, directions)``.

        A bin that holds one plane wave adds 1 at its direction, and less elsewhere.
        """
        raise NotImplementedError

    def is_faulty(self, samples: np.ndarray) -> bool:
        """Whether ``(channels, n)`` samples can't have come from this array in working order."""
        raise NotImplementedError

    def check_channels(self, name: str, count: int) -> None:
        if count != self.n_channels:
            raise AudioError(f"{name} has {count} channel(s), but {self._expected_channels()}.")

    def _expected_channels(self) -> str:
        raise NotImplementedError


class _Ambisonics(Geometry):
    """The active intensity vector of W, Y, Z, X, divided by the energy."""

    n_channels = 4

    def cues(self, spectra: np.ndarray) -> np.ndarray:
        energy = (np.abs(spectra) ** 2).sum(axis=0) / 2
        return (spectra[0].conj() * spectra[[3, 1, 2]]).real / np.maximum(energy, 1e-30)

    def response(self, cues: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        return cues.sum(axis=2).T @ self.directions.T

    def is_faulty(self, samples: np.ndarray) -> bool:
        return not (samples[0].any() and samples[1:].any()) or bool((samples == samples[0]).all())

    def _expected_channels(self) -> str:
        return "first-order ambisonics has 4: W, Y, Z, X"


class _Microphones(Geometry):
    """Steered response power with the phase transform (SRP-PHAT), for distant sources."""

    def __init__(self, positions: np.ndarray) -> None:
        if (width := aperture(positions)) > MAX_APERTURE:
            raise InputError(
                f"These microphones are up to {width:.3g} m apart, and the limit is "
                f"{MAX_APERTURE:g} m. Positions are metres, not centimetres or millimetres."
            )
        _, extents, axes = np.linalg.svd(positions - positions.mean(axis=0))
        self._dimensions = int((extents > _THIN * extents[0]).sum())
        directions, has_elevation = _distinguishable(self._dimensions, axes)
        super().__init__(directions, has_elevation=has_elevation)
        self.n_channels, self.crossing_time = len(positions), width / SPEED_OF_SOUND
        self.highest_frequency = _MAX_PERIODS / self.crossing_time
        pairs = np.array(np.triu_indices(len(positions), 1))
        chosen = np.linspace(0, pairs.shape[1] - 1, min(pairs.shape[1], _MAX_PAIRS)).round()
        self._first, self._second = pairs[:, chosen.astype(int)]
        baselines = positions[self._first] - positions[self._second]
        self._delays = baselines @ directions.T / SPEED_OF_SOUND

    def cues(self, spectra: np.ndarray) -> np.ndarray:
        phases = spectra / np.maximum(np.abs(spectra), 1e-30)
        return phases[self._first] * phases[self._second].conj()

    def response(self, cues: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        step = 1 / (_LAGS_PER_PERIOD * frequencies[-1])
        # On a wide array, the correlation's peaks are narrow enough to fall between the grid's
        # directions. Each direction then takes the maximum over the lags around its own.
        pooled = int(_GRID_ERROR * self.crossing_time / step)
        size = max(pooled, 1)
        half = math.ceil(self.crossing_time / step / size) + 2
        steering = _steering(tuple(frequencies), step, half * size)
        correlations = (cues.reshape(-1, len(frequencies)) @ steering).real
        correlations = correlations.reshape(*cues.shape[:2], 2 * half, size).max(axis=3)
        if pooled:
            correlations = np.max([np.roll(correlations, n, axis=2) for n in (-1, 0, 1)], axis=0)
        lags = np.rint(self._delays / step).astype(int) // size + half
        parts = (
            pair.take(columns, axis=1) for pair, columns in zip(correlations, lags, strict=True)
        )
        return np.asarray(sum(parts)) / len(lags)

    def is_faulty(self, samples: np.ndarray) -> bool:
        # A source square to a line or a flat array does give equal channels.
        are_copies = self._dimensions == 3 and (samples == samples[0]).all()
        return bool(are_copies or (np.ptp(samples, axis=1) == 0).any())

    def _expected_channels(self) -> str:
        return (
            f"the array has {self.n_channels} microphones. Give a position for each channel, in "
            "the file's order"
        )


def array_geometry(mic_positions: ArrayLike | str) -> Geometry:
    """Check positions, ``"tetrahedral"`` or ``"foa"``, and describe that array."""
    if isinstance(mic_positions, str):
        mic_positions = mic_positions.strip().lower()
        if mic_positions == "foa":
            return _geometry(None)
        if mic_positions != "tetrahedral":
            raise InputError(
                "The array must be 'tetrahedral', 'foa', or each microphone's x, y and z in "
                "metres, such as [[0, 0.1, 0], [0, -0.1, 0]] for a left and a right one 20 cm "
                f"apart; got {mic_positions!r:.80}."
            )
    return _geometry(tuple(map(tuple, resolve_positions(mic_positions).tolist())))


@lru_cache(maxsize=4)
def _geometry(positions: tuple[tuple[float, ...], ...] | None) -> Geometry:
    if positions is None:
        return _Ambisonics(_sphere(), has_elevation=True)
    return _Microphones(np.array(positions))


@lru_cache(maxsize=64)
def _steering(frequencies: tuple[float, ...], step: float, half: int) -> np.ndarray:
    """Return the matrix from a band's cross-spectrum to its correlation at ``2 * half`` lags."""
    lags = step * np.arange(-half, half)
    return np.exp(-2j * np.pi * np.outer(frequencies, lags)).astype(np.complex64)


def _sphere() -> np.ndarray:
    """Return evenly spread directions, on a Fibonacci spiral."""
    index = np.arange(_N_DIRECTIONS) + 0.5
    elevations = np.degrees(np.arcsin(1 - 2 * index / _N_DIRECTIONS))
    return to_vector(index * 180 * (3 - math.sqrt(5)), elevations)


def _distinguishable(dimensions: int, axes: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return one direction for each set that sounds alike, and whether its elevation is known.

    `axes` are the array's principal axes, the longest first.
    """
    if dimensions == 3:
        return _sphere(), True
    if dimensions == 2:
        sphere, is_level = _sphere(), bool(abs(axes[2, 2]) > 0.98)
        return sphere[sphere @ _facing(axes[2]) >= 0], not is_level
    x, y, z = axes[0]
    if abs(z) > 0.5:
        raise InputError(
            "An upright line of microphones tells no azimuth. Give the positions as if it lay "
            "along x: an event's azimuth is then its angle to the line."
        )
    x, y, _ = _facing(np.array([-y, x, 0]))
    return to_vector(math.degrees(math.atan2(y, x)) + np.linspace(-90, 90, 121), 0), False


def _facing(normal: np.ndarray) -> np.ndarray:
    """Turn a normal to the front, or else to the left, or else up."""
    return normal * np.sign(normal[np.abs(normal) > 1e-6][0])
