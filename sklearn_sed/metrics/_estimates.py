"""One class's precision, recall and false alarms at each threshold, with intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ._calibration import Calibration
from ._pairs import ratio

Curve = dict[str, np.ndarray]
RATE = "false_alarms_per_hour"


@dataclass(frozen=True)
class Evidence:
    """What is known about one class's detections, or its frames."""

    score: np.ndarray
    is_judged: np.ndarray  # which were checked without regard to whether they are right
    is_hit: np.ndarray  # also true of those on a call that was marked outside reviewed time
    is_heard: np.ndarray  # which overlap a call, however poor their edges
    recording: np.ndarray
    onset: np.ndarray
    n_events: int
    has_verdicts: bool = False
    hours: np.ndarray | None = None  # of each recording
    weight: float | None = None  # see Calibration; by default, estimated from the clustering

    @cached_property
    def calibration(self) -> Calibration:
        if self.weight is not None:
            return Calibration.fit(self.score, self.is_judged, self.is_hit, self.weight)
        return Calibration.fit_clustered(
            self.score, self.is_judged, self.is_hit, self.recording, self.onset
        )

    @cached_property
    def alarm_calibration(self) -> Calibration:
        """The calibration in which only a false alarm is wrong."""
        is_same = np.array_equal(self.is_hit, self.is_heard)
        return (self if is_same else replace(self, is_hit=self.is_heard)).calibration

    def recall_samples(self, calibration: Calibration) -> np.ndarray:
        """Return samples of the recall by bin, of the calls that were detected or marked."""
        rng, n_hits = np.random.default_rng(0), min(self.is_hit.sum(), self.n_events)
        detected: float | np.ndarray = 1.0
        if missed := self.n_events - n_hits:
            detected = rng.beta(n_hits + 0.5, missed, calibration.n_curves)
        # Other calls spread over the bins a little differently, and some score below them all.
        calls = rng.gamma(calibration.curves * calibration.size[:, None]).cumsum(axis=0)
        return detected * calls / (calls[-1] + rng.gamma(0.5, size=calibration.n_curves))

    def alarm_samples(self, calibration: Calibration) -> np.ndarray:
        """Return samples of the false alarms an hour on new audio, by bin.

        Other hours bring more or fewer by chance, the more so if they crowd in few recordings.
        """
        assert self.hours is not None
        used, recording = np.unique(self.recording, return_inverse=True)
        shape = len(calibration.size), len(used)
        cell = np.ravel_multi_index((calibration.bin_of, recording), shape)
        alarms = np.bincount(cell, 1 - calibration.probability, shape[0] * shape[1])
        alarms = alarms.reshape(shape).cumsum(axis=0)
        shares, even = alarms / alarms.sum(axis=1, keepdims=True), self.hours / self.hours.sum()
        # The squared distance from an even spread, including the recordings without detections.
        crowding = np.sum(shares**2, axis=1) - 2 * shares @ even[used] + even @ even
        trials = 1 / np.maximum(crowding, 1 / alarms.sum(axis=1).clip(1))[:, None]
        rng = np.random.default_rng(0)
        arrivals = rng.gamma(trials + 0.5, 1 / trials, calibration.curves.shape)
        return arrivals * (calibration.kept[:, None] - calibration.n_right()) / self.hours.sum()


def estimate_curve(evidence: Evidence, confidence: float) -> Curve:
    """Return the columns of :func:`precision_recall_curves` for one class."""
    score, is_judged, is_hit = evidence.score, evidence.is_judged, evidence.is_hit
    thresholds = np.unique(score[is_judged | is_hit])[::-1]
    order = np.argsort(-score)
    kept = np.searchsorted(-score[order], -thresholds, "right")

    def total(values: np.ndarray) -> np.ndarray:
        """Sum over the detections that each threshold keeps."""
        return np.cumsum(values[order])[kept - 1]

    def with_interval(
        name: str, estimate: np.ndarray, calibration: Calibration, samples: np.ndarray
    ) -> Curve:
        tail = (1 - confidence) / 2
        low, high = (calibration.quantile(samples, level, kept) for level in (tail, 1 - tail))
        return _columns(name, estimate, low, high)

    def expected(calibration: Calibration, is_right: np.ndarray) -> np.ndarray:
        return total(np.where(is_judged, is_right, calibration.probability))

    judged, correct = total(is_judged), total(is_judged & is_hit)
    curve = {"threshold": thresholds, "detections": kept, "judged": judged, "correct": correct}
    recall = ratio(total(is_hit), evidence.n_events, np.nan)
    if not is_judged.any():
        trials = evidence.n_events * (evidence.weight or 1)
        return curve | _wilson("recall", recall, trials, confidence)

    calibration = evidence.calibration
    curve["effective"] = judged * calibration.weight
    curve["probability"] = calibration.probability[order][kept - 1]
    if evidence.has_verdicts:
        # A queue favours some scores, so the unjudged detections count by their probability.
        precision = expected(calibration, is_hit) / kept
        n_right = np.where(is_judged, is_hit, calibration.probability).sum()
        detected = ratio(min(is_hit.sum(), evidence.n_events), evidence.n_events, np.nan)
        recall = detected * ratio(precision * kept, n_right)
        curve |= with_interval("recall", recall, calibration, evidence.recall_samples(calibration))
    else:
        precision = ratio(correct, judged, np.nan)
        curve |= _wilson("recall", recall, evidence.n_events * calibration.weight, confidence)
    curve |= with_interval("precision", precision, calibration, calibration.precision())
    if evidence.hours is not None:
        calibration = evidence.alarm_calibration
        rate = (kept - expected(calibration, evidence.is_heard)) / evidence.hours.sum()
        curve |= with_interval(RATE, rate.clip(0), calibration, evidence.alarm_samples(calibration))
    return curve


def _wilson(name: str, share: np.ndarray, trials: float, confidence: float) -> Curve:
    """Return a share with Wilson's score interval."""
    prior = ndtri((1 + confidence) / 2) ** 2
    centre = (share * trials + prior / 2) / (trials + prior)
    reach = np.sqrt(prior * (share * (1 - share) * trials + prior / 4)) / (trials + prior)
    return _columns(name, share, (centre - reach).clip(0), (centre + reach).clip(0, 1))


def _columns(name: str, estimate: np.ndarray, low: np.ndarray, high: np.ndarray) -> Curve:
    """Name an estimate and its interval, which is widened to contain it."""
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}
