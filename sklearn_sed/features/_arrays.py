"""What the features of microphone arrays share."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._audio import Audio
from ..exceptions import AudioError
from ..geometry import SPEED_OF_SOUND, aperture, array_symmetries, resolve_positions
from ._delays import covering_delay, observed_delay
from ._recipe import Symmetry

Positions = tuple[tuple[float, ...], ...] | None


def array_settings(recordings: list[Audio], mic_positions: Any, name: str) -> dict[str, Any]:
    """Return a recipe's ``mic_positions``, and the channel count that they imply."""
    for audio in recordings:
        if audio.n_channels < 2:
            raise AudioError(
                f"{audio.name} is mono, but {name} compares two or more channels. Use "
                "multi-channel recordings, or MelBandEnergy alone for detection."
            )
    if mic_positions is None:
        return {"mic_positions": None}
    rows = tuple(map(tuple, resolve_positions(mic_positions).tolist()))
    return {"mic_positions": rows, "n_channels": len(rows)}


def crossing_time(positions: Positions, recordings: list[Audio]) -> float:
    """Return the seconds that sound takes to cross the array; measured if it is unknown."""
    if positions is None:
        return covering_delay(max(map(observed_delay, recordings)))
    return aperture(np.array(positions)) / SPEED_OF_SOUND


def symmetries_of(positions: Positions, n_channels: int | None) -> list[Symmetry]:
    """Two unknown microphones may be left and right; only labels can confirm that."""
    if positions is None and n_channels != 2:
        return []
    places = np.array(positions or [[0, 1.0, 0], [0, -1.0, 0]])
    return [Symmetry(order, matrix, positions) for order, matrix in array_symmetries(places)]
