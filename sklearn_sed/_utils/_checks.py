"""Checking parameters."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable

import numpy as np

from ..exceptions import InputError
from ._types import MemoryLike, RandomStateLike


def check_number(
    value: object, name: str, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Check that a parameter is a finite number in a range. With `above`, `low` is excluded."""
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        bound = f"above {low:g}" if above else f"of at least {low:g}"
        bound += f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number {bound}, got {value!r}.")
    return number


def check_count(value: object, name: str, low: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < low:
        raise InputError(f"{name} must be a whole number of at least {low}, got {value!r}.")
    return int(value)


def check_choice(value: object, name: str, choices: Iterable[object]) -> None:
    options = list(choices)
    if value not in options:
        raise InputError(f"{name} must be one of {options}, got {value!r}.")


def draw_seeds(random_state: RandomStateLike, count: int) -> list[int]:
    """Return independent seeds, without touching numpy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return [int(seed) for seed in random_state.randint(2**31 - 1, size=count)]
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_count(random_state, "random_state", 0)
    return [int(seed) for seed in np.random.default_rng(random_state).integers(2**31, size=count)]


def cache_folder(memory: MemoryLike, name: str) -> str | None:
    """Return the folder of the cache called `name` inside `memory`, or None if caching is off."""
    location = getattr(memory, "location", memory)
    if location is None:
        return None
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"memory must be a folder, a joblib.Memory or None, got {memory!r}.")
    return os.path.join(os.path.abspath(os.path.expanduser(location)), "sklearn_sed", name)
