"""Training a fitted detector's networks further, as after a round of verdicts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._corpus import StreamLayout
from ...nn import TrainingPlan

WARM_SHARE = 0.22  # of the steps of a whole training
WARM_RATE = 1.7  # times its learning rate; with less, the networks keep their old mistakes


def same_input(earlier: list[StreamLayout], now: list[StreamLayout]) -> bool:
    """Whether networks that were trained on the one can read the other."""

    def described(streams: list[StreamLayout]) -> list[object]:
        return [(s.recipe, s.frame_rate, s.mean.shape, s.normalization is None) for s in streams]

    return described(earlier) == described(now)


def shortened(plan: TrainingPlan, earlier: TrainingPlan) -> TrainingPlan:
    """Return the plan for networks that go on from a training by the `earlier` one.

    Where the labels have grown so much that a whole training would now be over four times as
    long, more of it is still to do.
    """
    if plan.reasons["max_epochs"] == "given":
        share, reason = 1.0, "goes on from the earlier networks for max_epochs"
    else:
        done = earlier.n_steps / (earlier.warm_start or 1)
        share = max(WARM_SHARE, 1 - 3 * done / plan.n_steps)
        reason = "of a whole training, from the earlier networks"
    return replace(
        plan,
        warm_start=share,
        max_epochs=max(min(1, plan.max_epochs), round(share * plan.max_epochs)),
        learning_rate=float(np.interp(share, [WARM_SHARE, 1], [WARM_RATE, 1])) * plan.learning_rate,
        reasons={**plan.reasons, "warm_start": reason},
    )
