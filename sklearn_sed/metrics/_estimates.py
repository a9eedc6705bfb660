"""One class's precision and recall at each threshold, with intervals."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ._pairs import ratio

Curve = dict[str, np.ndarray]
_LOWEST = 10  # the verdicts that speak for the detections beneath all verdicts


def from_counts(
    score: np.ndarray,
    is_judged: np.ndarray,
    is_hit: np.ndarray,
    n_events: int,
    confidence: float,
    worth: float = 1.0,
) -> Curve:
    """Estimate from labels that were made without regard to the scores.

    `worth` is the share of an independent trial that each item amounts to.
    """
    curve = _tally(score, is_judged, is_hit, is_judged | is_hit)
    found = np.searchsorted(np.sort(-score[is_hit]), -curve["threshold"], "right")
    precision = ratio(curve["correct"], curve["judged"], np.nan)
    recall = ratio(found, n_events, np.nan)
    curve["effective"] = curve["judged"] * worth
    curve |= _with_interval("precision", precision, curve["effective"], confidence)
    return curve | _with_interval("recall", recall, n_events * worth, confidence)


def from_verdicts(
    score: np.ndarray, is_judged: np.ndarray, is_hit: np.ndarray, n_events: int, confidence: float
) -> Curve:
    """Estimate from verdicts on detections that were picked by their score.

    A queue favours some scores, so each verdict stands for the unjudged detections nearest to it
    in rank. Unequal weights make the verdicts worth fewer (Kish's effective sample size).
    """
    curve = _tally(score, is_judged, is_hit, is_judged)
    if not is_judged.any():
        return from_counts(score, is_judged, is_hit, n_events, confidence)
    judged, correct = (np.diff(curve[name], prepend=0) for name in ("judged", "correct"))
    above = np.searchsorted(np.sort(-score), -curve["threshold"])
    gaps = np.r_[above[1:] - curve["detections"][:-1], 0]  # between each level and the next
    weight = np.diff(curve["detections"] + gaps / 2, prepend=0)
    last = weight - gaps / 2  # at its own threshold, a level stands for nothing beneath it

    def running(whole: np.ndarray, own: np.ndarray) -> np.ndarray:
        return np.cumsum(whole) - whole + own

    right = running(weight * correct / judged, last * correct / judged)
    curve["effective"] = curve["detections"] ** 2 / running(weight**2 / judged, last**2 / judged)
    curve |= _with_interval(
        "precision", right / curve["detections"], curve["effective"], confidence
    )

    # Missed calls are noticed while reviewing, so each stands for as many as a verdict does.
    missed, each = n_events - is_hit.sum(), len(score) / is_judged.sum()
    events = right[-1] + missed * each
    worth = ratio(events**2, (weight / judged) ** 2 @ correct + missed * each**2)
    curve |= _with_interval("recall", ratio(right, events, np.nan), worth, confidence)
    # Calls may also lie beneath the lowest verdict: at most as often as just above it.
    lowest = is_hit[is_judged][np.argsort(score[is_judged], kind="stable")[:_LOWEST]]
    rate = _with_interval("rate", lowest.mean(), len(lowest), confidence)
    beneath = len(score) - curve["detections"][-1]
    curve["recall"] *= ratio(events, events + beneath * rate["rate"])
    curve["recall_low"] *= ratio(events, events + beneath * rate["rate_high"])
    return curve


def _tally(
    score: np.ndarray, is_judged: np.ndarray, is_hit: np.ndarray, is_step: np.ndarray
) -> Curve:
    """Count what each threshold keeps, for the falling scores of the `is_step` detections."""
    levels = np.unique(-score[is_step])
    kept = {"detections": score, "judged": score[is_judged], "correct": score[is_judged & is_hit]}
    counts = {name: np.searchsorted(np.sort(-s), levels, "right") for name, s in kept.items()}
    return {"threshold": -levels, **counts}


def _with_interval(
    name: str, share: np.ndarray, trials: np.ndarray | float, confidence: float
) -> Curve:
    """Return a share with Wilson's interval."""
    share = np.clip(share, 0, 1)
    prior = ndtri((1 + confidence) / 2) ** 2
    centre = (share * trials + prior / 2) / (trials + prior)
    reach = np.sqrt(prior * (share * (1 - share) * trials + prior / 4)) / (trials + prior)
    low, high = np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)
    return {name: share, f"{name}_low": low, f"{name}_high": high}
