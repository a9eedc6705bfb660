"""Checking parameters."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..exceptions import InputError


def check_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Return a finite parameter within its range; with `above`, it must exceed `low`."""
    is_number = isinstance(value, numbers.Real) and math.isfinite(value)
    if not is_number or not low <= value <= high or (above and value == low):
        bound = f"above {low:g}" if above else f"of at least {low:g}"
        bound += f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number {bound}, got {value!r}.")
    return float(value)


def check_count(value: Any, name: str, low: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < low:
        raise InputError(f"{name} must be a whole number of at least {low}, got {value!r}.")
    return int(value)


def check_choice(value: Any, name: str, choices: Iterable[Any]) -> None:
    options = list(choices)
    if value not in options:
        raise InputError(f"{name} must be one of {options}, got {value!r}.")


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Return independent seeds, without touching numpy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return [int(seed) for seed in random_state.randint(2**31 - 1, size=count)]
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_count(random_state, "random_state", 0)
    return [int(seed) for seed in np.random.default_rng(random_state).integers(2**31, size=count)]


def cache_folder(memory: Any, name: str) -> str | None:
    """Return our folder within a ``memory=`` argument: a path, a ``joblib.Memory`` or None."""
    location = getattr(memory, "location", memory)
    if location is None:
        return None
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"memory must be a folder, a joblib.Memory or None, got {memory!r}.")
    return os.path.join(os.path.abspath(os.path.expanduser(location)), "sklearn_sed", name)
