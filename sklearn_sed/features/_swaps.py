"""Features of the same scene, turned or mirrored, without going back to the audio."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import Recipe
from ..geometry import ambisonic_symmetries, array_symmetries

Symmetry = tuple[np.ndarray, np.ndarray]


def valid_symmetries(recipes: Sequence[Recipe | None]) -> list[Symmetry]:
    """Return the symmetries that can be applied to every stream; none if one is unknown."""
    known = [recipe for recipe in recipes if recipe is not None]
    channel_counts = {recipe.n_channels for recipe in known} - {None}
    if len(known) < len(recipes) or len(channel_counts) != 1:
        return []
    kinds = {recipe.kind for recipe in known}
    arrays = {recipe.mic_positions for recipe in known if recipe.kind in ("gcc", "salsa")}
    if "intensity" in kinds:
        # A change of sign in one channel would alter what these hold in ways we can't redo.
        is_mixed = arrays or any(recipe.n_channels is None for recipe in known)
        return [] if is_mixed else ambisonic_symmetries()
    if len(arrays) != 1 or None in arrays:
        return []
    return array_symmetries(np.array(arrays.pop()))


def swap(values: np.ndarray, recipe: Recipe, symmetry: Symmetry) -> np.ndarray:
    """Apply a symmetry to ``(channels, frames, bins)`` features."""
    order, matrix = symmetry
    if recipe.n_channels is None:
        return values
    if recipe.kind == "mel":
        return values[order]
    if recipe.kind == "intensity":
        return np.tensordot(matrix.astype(np.float32), values, axes=1)
    n = len(order)
    if recipe.kind == "salsa":
        paths = np.concatenate([np.zeros_like(values[:1]), values[n:]])[order]
        return np.concatenate([values[order], paths[1:] - paths[0]])
    first, second = np.triu_indices(n, 1)
    pair_number = np.zeros((n, n), int)
    pair_number[first, second] = pair_number[second, first] = range(len(first))
    swapped = values[pair_number[order[first], order[second]]]
    is_reversed = order[first] > order[second]
    swapped[is_reversed] = swapped[is_reversed, :, ::-1]
    return swapped
