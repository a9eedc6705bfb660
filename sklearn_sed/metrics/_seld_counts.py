"""The counts behind the localization scores."""

from __future__ import annotations

import numpy as np

from .._core import LABEL_RATE
from .._utils import TOLERANCE, check_choice, check_number
from ..exceptions import InputError
from ._pairs import Pairs
from ._sources import FRAME_SPAN, MAX_SOURCES, Sources, assign

FRAMEWISE = ("2024", "2025")  # these versions score each frame, and also score distances


def seld_counts(pairs: Pairs, version: str = "2022", max_angle: float = 20) -> np.ndarray:
    """Return ``(recordings, classes, 10)`` counts.

    They are: reference, predicted, correct and matched sources; the sum of angles; misses; extra
    sources; pairs with distances, and the sum of their relative errors; and errors, which are
    counted across classes and stored in the first class's row.
    """
    version = str(version)
    check_choice(version, "version", ["2022", "2020", *FRAMEWISE])
    limit = check_number(max_angle, "max_angle", 0, 180) + TOLERANCE
    frames = 1 if version in FRAMEWISE else LABEL_RATE
    truth, found = Sources(pairs, pairs.reference), Sources(pairs, pairs.prediction)
    counted = found.counted(truth)
    # A unit is a (recording, class, segment).
    units = np.union1d(truth.keys // frames, found.keys[counted > 0] // frames)
    reference = _most_sources(units, truth.keys // frames, truth.count)
    predicted = _most_sources(units, found.keys // frames, counted)
    keys, position, angle, left, right = assign(truth, found, folded=version == "2025")
    is_measured, distance_error = np.zeros(len(keys), bool), np.zeros(len(keys))
    if version in FRAMEWISE:
        is_measured, distance_error = _distance_errors(
            truth.distance[left], found.distance[right], version
        )
    distance_totals = [
        pairs.tally(keys // FRAME_SPAN, values) for values in (is_measured, distance_error)
    ]
    if version == "2020":
        reference, predicted = np.minimum(reference, 1), np.minimum(predicted, 1)
        keys, frame = np.unique(keys, return_inverse=True)
        position, angle, distance_error = (
            np.zeros_like(keys),
            np.bincount(frame, angle),
            np.zeros(len(keys)),
        )

    slots = np.searchsorted(units, keys // frames) * MAX_SOURCES + position
    slots, slot = np.unique(slots, return_inverse=True)
    mean_angle = np.bincount(slot, angle) / np.bincount(slot)
    is_correct = (mean_angle <= limit) & (np.bincount(slot, distance_error) <= 1 + TOLERANCE)
    matched, correct, angles = (
        np.bincount(slots // MAX_SOURCES, weights, len(units))
        for weights in (None, is_correct, mean_angle)
    )
    extra = np.where((matched > 0) | (reference == 0), np.maximum(predicted - reference, 0), 0)
    if version == "2020":
        misses, alarms = reference - correct, extra
    else:
        unmatched = np.where(predicted * reference > 0, predicted, reference)
        misses = np.where(matched > 0, np.maximum(reference - predicted, 0), unmatched)
        alarms = extra + matched - correct

    cell, segment = np.divmod(units, FRAME_SPAN // frames)
    first_cell = cell - cell % max(1, len(pairs.classes))
    segments, index = np.unique(first_cell * FRAME_SPAN + segment, return_inverse=True)
    errors = np.maximum(np.bincount(index, misses), np.bincount(index, alarms))
    per_unit = (reference, predicted, correct, matched, angles, misses, extra)
    counts = [pairs.tally(cell, values) for values in per_unit]
    return np.stack(
        [*counts, *distance_totals, pairs.tally(segments // FRAME_SPAN, errors)], axis=-1
    )


def distance_counts(pairs: Pairs, version: str = "2024") -> np.ndarray:
    check_choice(str(version), "version", FRAMEWISE)
    return seld_counts(pairs, version)


def _most_sources(units: np.ndarray, unit: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Return the most sources in any frame of each unit."""
    most = np.zeros(len(units), np.int64)
    np.maximum.at(most, np.searchsorted(units, unit[count > 0]), count[count > 0])
    return most


def _distance_errors(true: np.ndarray, found: np.ndarray, version: str) -> tuple[np.ndarray, ...]:
    """Return which pairs have a reference distance, and their relative errors."""
    is_measured = true > 0
    if np.isnan(found[is_measured]).any():
        raise InputError(
            f"The {version} rules judge distances, which the reference has and a prediction "
            "lacks. Train on labels with distances, or use version 2022."
        )
    return is_measured, np.divide(
        np.abs(found - true), true, out=np.zeros(len(true)), where=is_measured
    )
