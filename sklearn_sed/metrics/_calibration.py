"""A calibration curve: how likely a detection is to be right, given its rank by score.

The detections are sorted into bins of equal width in the log odds of their rank. From bin to bin,
the log odds of being right follow a hidden Markov chain: they fall along a straight line, as in a
logistic regression, or stay level, and now and then change slope or jump. So the curve uses all
verdicts, yet doesn't assume that the best scores are always right. Curves are drawn from the
posterior exactly, by forward filtering and backward sampling.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import expit, gammaln, logit, xlogy

_STEP = 0.25  # the width of a bin, and the distance between levels, both in log odds
_LEVELS = np.arange(-6, 8 + _STEP, _STEP)
_SLOPES = (0, 0.6, 1.3, 2.5, 5)  # mean levels lost from one bin to the next
_NEW_SLOPE = 0.02  # probability in each bin
_JUMP = 0.002  # probability in each bin, of going to any level
_EXCELLENT = 0.2  # prior share of classes whose curve falls from near 1
_RANK_OFFSET = 5  # keeps the first and last detections from having many bins to themselves
_PROBABILITY = np.tile(expit(_LEVELS), len(_SLOPES))  # of being right, in each state

_BOUT_SECONDS = 5
BOUT_CORRELATION = 0.5  # assumed between verdicts in one bout, until they show otherwise
_PRIOR_WEIGHT = 10.0  # of that assumption; like about fifty pairs of verdicts


@dataclass(frozen=True)
class Calibration:
    """One class's detections and verdicts, in bins from the highest score to the lowest."""

    bin_of: np.ndarray  # each detection's bin
    size: np.ndarray
    right: np.ndarray
    wrong: np.ndarray
    weight: float = 1.0  # the share of an independent verdict that each is worth
    n_curves: int = 2000

    @classmethod
    def fit(
        cls, score: np.ndarray, is_judged: np.ndarray, is_right: np.ndarray, weight: float = 1.0
    ) -> Self:
        rank = np.searchsorted(np.sort(-score), -score) + _RANK_OFFSET + 0.5  # ties share one
        position = logit(rank / (len(score) + 2 * _RANK_OFFSET))
        bin_of = ((position - position.min()) / _STEP).astype(np.int64)
        right, wrong = (np.bincount(bin_of, is_judged & kind) for kind in (is_right, ~is_right))
        return cls(bin_of, np.bincount(bin_of), right, wrong, weight)

    @classmethod
    def fit_clustered(
        cls,
        score: np.ndarray,
        is_judged: np.ndarray,
        is_right: np.ndarray,
        recording: np.ndarray,
        onset: np.ndarray,
    ) -> Self:
        """Fit with less weight on verdicts that go together, in a bout or a recording."""
        plain = cls.fit(score, is_judged, is_right)
        recording, onset = recording[is_judged], onset[is_judged]
        if len(np.unique(recording)) == len(recording):
            return plain
        expected = replace(plain, n_curves=200).probability[is_judged]
        outcomes = is_right[is_judged], expected
        bout = bouts(recording, onset)
        effects = (
            _design_effect(*outcomes, bout, BOUT_CORRELATION),
            _design_effect(*outcomes, recording, 0),
        )
        return replace(plain, weight=1 / max(effects))

    @cached_property
    def curves(self) -> np.ndarray:
        """Posterior samples of the probability of being right, as ``(bins, n_curves)``."""
        prior, transition = _chain()
        evidence = np.outer(self.right, np.log(_PROBABILITY))
        evidence += np.outer(self.wrong, np.log1p(-_PROBABILITY))
        filtered = np.exp(self.weight * (evidence - evidence.max(axis=1, keepdims=True)))
        for row in filtered:
            row *= prior
            row /= row.sum()
            prior = row @ transition

        rng = np.random.default_rng(0)  # the same verdicts always give the same thresholds
        states = [rng.choice(len(prior), self.n_curves, p=filtered[-1])]
        for row in filtered[-2::-1]:
            later, index = np.unique(states[-1], return_inverse=True)
            cumulative = np.cumsum(transition.T[later] * row, axis=1)
            # Each row is shifted by its number, so that one search draws from all rows.
            cumulative = cumulative / cumulative[:, -1:] + np.arange(len(later))[:, None]
            found = np.searchsorted(cumulative.ravel(), index + rng.random(len(index)), "right")
            states.append(found - index * len(prior))
        return _PROBABILITY[np.array(states[::-1])]

    @property
    def probability(self) -> np.ndarray:
        """Each detection's probability of being right."""
        return self.curves.mean(axis=1)[self.bin_of]

    @property
    def kept(self) -> np.ndarray:
        """The number of detections down to the end of each bin."""
        return np.cumsum(self.size)

    def n_right(self) -> np.ndarray:
        """Return samples of how many of the `kept` detections would be right on like audio."""
        return np.cumsum(self.curves * self.size[:, None], axis=0)

    def precision(self) -> np.ndarray:
        """Return samples of the precision of the `kept` detections."""
        return self.n_right() / self.kept[:, None]

    def quantile(self, samples: np.ndarray, level: float, counts: np.ndarray) -> np.ndarray:
        """Interpolate a quantile of per-bin samples, for keeping `counts` detections."""
        is_used = self.size > 0
        return np.interp(counts, self.kept[is_used], np.quantile(samples[is_used], level, axis=1))


def bouts(recording: np.ndarray, onset: np.ndarray) -> np.ndarray:
    """Number the stretches of a few seconds whose detections tend to have one cause."""
    return np.unique(recording + 1j * (onset // _BOUT_SECONDS), return_inverse=True)[1]


@cache
def _chain() -> tuple[np.ndarray, np.ndarray]:
    """Return the prior of the first bin and the transition matrix, over (slope, level) states."""
    n_slopes, n_levels = len(_SLOPES), len(_LEVELS)
    uniform = expit(_LEVELS) * expit(-_LEVELS)  # in probability, not in log odds
    uniform /= uniform.sum()
    excellent = (_LEVELS >= 2) / np.sum(_LEVELS >= 2)
    falling = ((1 - _EXCELLENT) / 2 * uniform + _EXCELLENT * excellent) / (n_slopes - 1)
    first = np.concatenate([(1 - _EXCELLENT) / 2 * uniform, *[falling] * (n_slopes - 1)])

    loss = np.subtract.outer(np.arange(n_levels), np.arange(n_levels))
    blocks = []
    for slope, row in zip(_SLOPES, np.eye(n_slopes), strict=True):
        steps = loss.clip(0)
        fall = np.exp(xlogy(steps, slope) - slope - gammaln(steps + 1)) * (loss >= 0)  # Poisson
        fall[:, 0] += (1 - fall.sum(axis=1)).clip(0)
        new_slope = (1 - _NEW_SLOPE) * row + _NEW_SLOPE / n_slopes
        blocks.append(np.kron(new_slope, (1 - _JUMP) * fall + _JUMP * uniform))
    return first, np.vstack(blocks)


def _design_effect(
    is_right: np.ndarray, expected: np.ndarray, cluster: np.ndarray, assumed: float
) -> float:
    """Return how many verdicts are worth one independent one (Kish's design effect)."""
    _, cluster, sizes = np.unique(cluster, return_inverse=True, return_counts=True)

    def over_pairs(values: np.ndarray) -> float:
        return float(np.sum(np.bincount(cluster, values) ** 2) - np.sum(values**2))

    residual = is_right - expected
    covariance = over_pairs(residual - residual.mean()) + assumed * _PRIOR_WEIGHT
    correlation = covariance / (over_pairs(np.sqrt(expected * (1 - expected))) + _PRIOR_WEIGHT)
    return float(1 + np.clip(correlation, 0, 1) * (sizes @ sizes / sizes.sum() - 1))
