"""Directions and microphone arrays.

Angles are degrees: azimuth 0 is front, +90 is left, and elevation is positive upward.
Positions are metres: x front, y left, z up.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ._utils import MAX_CHANNELS
from .exceptions import InputError

SPEED_OF_SOUND = 343.0


def to_vector(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Turn angles into unit vectors of shape ``(..., 3)``."""
    az, el = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.cos(az) * np.cos(el), np.sin(az) * np.cos(el), np.sin(el)], axis=-1)


def to_angles(vectors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Turn ``(..., 3)`` vectors of any length into azimuth and elevation."""
    x, y, z = np.moveaxis(np.asarray(vectors, dtype=float), -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def angle_between(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return the great-circle angle between ``(..., 3)`` vectors."""
    u, v = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    # Unlike arccos, this stays exact near 0 and 180 degrees.
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(u, v), axis=-1), (u * v).sum(axis=-1)))


def spread_directions(count: int) -> np.ndarray:
    """Return unit vectors all over the sphere, on a spiral that advances by the golden angle."""
    steps = np.arange(count) + 0.5
    elevations = np.degrees(np.arcsin(1 - 2 * steps / count))
    return to_vector(steps * 180 * (3 - 5**0.5), elevations)


def resolve_positions(mic_positions: ArrayLike | str) -> np.ndarray:
    """Return ``(n, 3)`` microphone positions from an array or the name ``"tetrahedral"``."""
    if isinstance(mic_positions, str) and mic_positions == "tetrahedral":
        return 0.042 * to_vector([45, -45, 135, -135], [35, -35, -35, 35])
    try:
        positions = np.array(mic_positions, dtype=float)
    except (TypeError, ValueError):
        positions = np.empty(0)
    if (
        positions.shape[1:] != (3,)
        or not 2 <= len(positions) <= MAX_CHANNELS
        or not np.isfinite(positions).all()
        or aperture(positions) == 0
    ):
        raise InputError(
            f"mic_positions must be 'tetrahedral' or an (n, 3) array of 2 to {MAX_CHANNELS} "
            f"different positions in metres, got {mic_positions!r}."
        )
    return positions


def aperture(positions: np.ndarray) -> float:
    """Return the largest distance between two microphones."""
    return float(np.linalg.norm(positions[:, None] - positions, axis=-1).max())


def array_symmetries(positions: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Find the channel permutations that are equivalent to rotating or mirroring the sound field.

    Returns ``(order, matrix)`` pairs, the identity first: ``audio[order]`` is what the array
    records when a source moves from direction ``d`` to ``matrix @ d``. Only symmetries that keep
    the vertical axis vertical are returned, since real sources gather around the horizon.
    """
    centred = (positions - positions.mean(axis=0)) / aperture(positions)
    symmetries = []
    for order in _rigid_orders(centred @ centred.T, []):
        # For a planar or linear array the matrix is not unique. The identity term picks the
        # smallest change, so that a source in front of a stereo pair stays in front.
        left, _, right = np.linalg.svd(centred.T @ centred[order] + 1e-6 * np.eye(3))
        matrix = left @ right
        if abs(matrix[2, 2]) > 0.999:
            symmetries.append((np.array(order), matrix))
    return symmetries


def _rigid_orders(gram: np.ndarray, start: list[int]) -> Iterator[list[int]]:
    """Yield the permutations beginning with `start` that keep all distances."""
    k = len(start)
    if k == len(gram):
        yield start
        return
    free = [mic for mic in range(len(gram)) if mic not in start]
    for index, mic in enumerate(free):
        order = [*start, mic]
        # Swapping microphones at the same position changes nothing, so try only the first.
        is_duplicate = any(np.allclose(gram[mic], gram[other]) for other in free[:index])
        if np.abs(gram[mic, order] - gram[k, : k + 1]).max() < 5e-3 and not is_duplicate:
            yield from _rigid_orders(gram, order)


def ambisonic_symmetries() -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the 16 90-degree rotations and reflections of first-order ambisonics, identity first.

    As in :func:`array_symmetries`, but ``order`` (of W, Y, Z, X) leaves out changes of sign.
    """
    return [
        (np.array([0, 3, 2, 1] if swap else [0, 1, 2, 3]), np.diag([x, y, z])[axes])
        for swap, axes in enumerate([[0, 1, 2], [1, 0, 2]])
        for x in (1.0, -1.0)
        for y in (1.0, -1.0)
        for z in (1.0, -1.0)
    ]
