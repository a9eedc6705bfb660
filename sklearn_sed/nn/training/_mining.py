"""Hard negative mining: training more often on the background that the network mistakes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

SCAN_AT = (0.2, 0.45, 0.7)  # shares of the training
MOST_CROPS = 6000  # in one scan, which then costs about a tenth of a training
# A crop's weight follows its top score, within these bounds. The upper one keeps a few calls that
# the labels missed from taking over.
_WEIGHTS = (0.002, 0.5)


class HardNegatives:
    """The latest top score of each crop of background; 0 for one that hasn't been scored."""

    def __init__(self, n_crops: int, max_epochs: int, is_trained: bool = False) -> None:
        self.scores = np.zeros(n_crops)
        # A network that was trained before is scored once, at the start.
        self.epochs = {0} if is_trained else {max(1, round(s * max_epochs)) for s in SCAN_AT}

    def scan(self, score: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> None:
        """Score the crops again. Of very many, take the hardest so far, and others at random."""
        shuffled = rng.permutation(len(self.scores))
        is_hard = np.zeros(len(shuffled), bool)
        is_hard[np.argsort(-self.scores[shuffled], kind="stable")[: MOST_CROPS // 3]] = True
        chosen = np.sort(np.r_[shuffled[is_hard], shuffled[~is_hard]][:MOST_CROPS])
        self.scores[chosen] = score(chosen)

    def weights(self) -> np.ndarray:
        """Return how likely each crop is as a hard negative. Before any scan, all are alike."""
        weights = np.where(self.scores > 0, self.scores.clip(*_WEIGHTS), 1e-9)
        return weights / weights.sum() if len(weights) else weights
