"""How many more verdicts a class needs to reach a goal, and at which scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ._calibration import Calibration

MIN_VERDICTS = 5  # among the kept detections, whatever the curve says from the others
_BATCHES = (10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500)
_MOST_ON_TRIAL = 50  # verdicts to ask for, when they may well not suffice
FEWEST_KEPT = 20  # detections; the precision of fewer is mostly luck
_LEAST_HOPE = 0.1  # with a lower probability of reaching the goal, no verdicts are asked for
_N_CURVES = 500  # enough for an estimate of the effort


class VerdictPlan(NamedTuple):
    """Judge so many more detections, spread over those of a bin and above."""

    n_verdicts: int
    last_bin: int


def has_hope(calibration: Calibration, errors: np.ndarray, allowed: float) -> bool:
    """Whether some threshold may well keep samples of an error within what is allowed."""
    is_large = calibration.kept >= min(FEWEST_KEPT, calibration.kept[-1])
    return bool((errors[is_large] <= allowed).mean(axis=1).max() >= _LEAST_HOPE)


def plan_verdicts(
    calibration: Calibration,
    errors_of: Callable[[Calibration], np.ndarray],
    allowed: float,
    tail: float,
) -> VerdictPlan | None:
    """Return the smallest batch that would prove the goal, if the class can reach it at all.

    `errors_of` gives samples by bin of what must stay within `allowed`, such as 1 - precision.
    Each batch is tried with the verdicts expected of the curves that reach the goal. If none
    would do, return the verdicts that are still worth having.
    """
    errors = errors_of(calibration)
    unjudged = calibration.size - calibration.right - calibration.wrong
    available = np.cumsum(unjudged)
    counts = sorted({min(count, int(available[-1])) for count in _BATCHES} - {0})
    for count in counts:
        nearest = int(np.searchsorted(available, count))
        is_hopeful = (errors[nearest:] <= allowed).any(axis=0)
        if is_hopeful.mean() < _LEAST_HOPE:
            break
        # Aim at a threshold with room to spare: a narrow margin takes endless verdicts to prove.
        roomy = np.flatnonzero(errors[:, is_hopeful].mean(axis=1) <= allowed / 2)
        last = int(roomy.max(initial=nearest))
        added = unjudged * (np.arange(len(unjudged)) <= last) * count / available[last]
        right = added * calibration.curves[:, is_hopeful].mean(axis=1)
        future = replace(
            calibration,
            right=calibration.right + right,
            wrong=calibration.wrong + added - right,
            n_curves=_N_CURVES,
        )
        verdicts = future.right + future.wrong
        is_proven = np.quantile(errors_of(future), 1 - tail, axis=1) <= allowed
        if (is_proven & (verdicts > 0) & (np.cumsum(verdicts) >= MIN_VERDICTS)).any():
            return VerdictPlan(count, last)
    return _worth_trying(calibration, errors <= allowed, available)


def _worth_trying(
    calibration: Calibration, is_met: np.ndarray, available: np.ndarray
) -> VerdictPlan | None:
    """Ask for verdicts where the goal may be met, and never give up before seeing the best."""
    hopeful = np.flatnonzero(is_met.mean(axis=1) >= _LEAST_HOPE)
    if len(hopeful) and available[hopeful[-1]] >= MIN_VERDICTS:
        return VerdictPlan(int(min(available[hopeful[-1]], _MOST_ON_TRIAL)), int(hopeful[-1]))
    top = min(int(np.searchsorted(calibration.kept, FEWEST_KEPT)), len(available) - 1)
    missing = min(available[top], FEWEST_KEPT // 2 - (calibration.kept[top] - available[top]))
    return VerdictPlan(int(missing), top) if missing > 0 else None
