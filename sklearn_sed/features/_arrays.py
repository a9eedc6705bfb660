"""What the features of microphone arrays share."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .._audio import Audio
from ..exceptions import AudioError
from ..geometry import (
    SPEED_OF_SOUND,
    ambisonic_symmetries,
    aperture,
    array_symmetries,
    resolve_positions,
)
from ._delays import covering_delay, observed_delay
from ._recipe import Symmetry

Positions = tuple[tuple[float, ...], ...] | None
LEFT_AND_RIGHT = ((0.0, 1.0, 0.0), (0.0, -1.0, 0.0))  # as two unknown microphones are taken


def check_array(
    recordings: list[Audio], mic_positions: ArrayLike | str | None, name: str
) -> tuple[Positions, int]:
    """Return the microphones' positions, and the number of channels that recordings must have."""
    for audio in recordings:
        if audio.n_channels < 2:
            raise AudioError(
                f"{audio.name} is mono, but {name} compares two or more channels. Use "
                "multi-channel recordings, or MelBandEnergy alone for detection."
            )
    if mic_positions is None:
        return None, recordings[0].n_channels
    rows = tuple(map(tuple, resolve_positions(mic_positions).tolist()))
    return rows, len(rows)


def crossing_time(positions: Positions, recordings: list[Audio]) -> float:
    """Return the seconds that sound takes to cross the array; measured if it is unknown."""
    if positions is None:
        return covering_delay(observed_delay(*recordings))
    return aperture(np.array(positions)) / SPEED_OF_SOUND


def swapped_pairs(order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which pair of channels each was before they were reordered, and if it is reversed."""
    first, second = np.triu_indices(len(order), 1)
    number = np.zeros((len(order), len(order)), int)
    number[first, second] = number[second, first] = range(len(first))
    return number[order[first], order[second]], order[first] > order[second]


def foa_symmetries() -> list[Symmetry]:
    """Return the rotations and reflections of first-order ambisonics."""
    return [Symmetry(order, matrix, "foa") for order, matrix in ambisonic_symmetries()]


def symmetries_of(positions: Positions, n_channels: int | None) -> list[Symmetry]:
    """Return an array's symmetries. Two unknown microphones are taken as left and right.

    A detector checks that guess against the labels.
    """
    if positions is None and n_channels != 2:
        return []
    points = np.array(positions or LEFT_AND_RIGHT)
    return [Symmetry(order, matrix, positions) for order, matrix in array_symmetries(points)]
