"""Small array helpers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


def object_array(items: Sequence[Any]) -> np.ndarray:
    """Return a 1-D object array; ``np.array`` would unpack items that are sequences."""
    array = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def expand(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List every integer of many ranges: the index of its range, and the integer."""
    lengths = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(start)), lengths)
    return owner, np.arange(len(owner)) + (start - np.cumsum(lengths) + lengths)[owner]
