"""Small array helpers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def object_array(items: Sequence[object]) -> np.ndarray:
    """Return a 1-D object array; ``np.array`` would unpack items that are sequences."""
    array = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def expand(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges ``start[i]:stop[i]``. Return each element's ``i``, and the element."""
    lengths = np.maximum(stop - start, 0)
    index = np.repeat(np.arange(len(start)), lengths)
    return index, np.arange(len(index)) + (start - np.cumsum(lengths) + lengths)[index]
