"""Thresholds for a wanted precision, recall or rate of false alarms."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core import Label
from .._utils import TOLERANCE, check_number, spelled
from ..exceptions import InputError
from ._calibration import Calibration
from ._curves import check_confidence, curve_columns
from ._estimates import RATE, Curve, Evidence, estimate_curve
from ._evidence import gather_evidence
from ._planning import FEWEST_KEPT, MIN_VERDICTS, has_hope, plan_verdicts
from ._types import Durations, EventLists, ScoreLists

if TYPE_CHECKING:
    import pandas as pd


class Goal(NamedTuple):
    column: str  # of the curve
    value: float

    @property
    def allowed(self) -> float:
        """The largest error that meets the goal."""
        return self.value if self.column == RATE else 1 - self.value

    def errors(self, curve: Curve, cautious: bool) -> np.ndarray:
        """Return the error at each threshold: its upper bound, or else its estimate."""
        unknown = np.full(len(curve["threshold"]), np.nan)
        if self.column == RATE:
            return curve.get(RATE + "_high" * cautious, unknown)
        return 1 - curve.get(self.column + "_low" * cautious, unknown)

    def error_samples(self, evidence: Evidence, calibration: Calibration) -> np.ndarray:
        if self.column == RATE:
            return evidence.alarm_samples(calibration)
        if self.column == "recall":
            return 1 - evidence.recall_samples(calibration)
        return 1 - calibration.precision()


def choose_thresholds(
    y_true: EventLists,
    y_pred: EventLists | ScoreLists,
    *,
    precision: float | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    durations: Durations | None = None,
    cautious: bool = True,
    labels: Iterable[Label] | None = None,
    min_overlap: float = 0.3,
    confidence: float = 0.9,
) -> pd.DataFrame:
    """Return each class's threshold for a goal that should also hold on new audio.

    Keep the detections with ``score >= threshold``.

    Parameters
    ----------
    y_true, y_pred
        Labels or verdicts, and all scored detections. See :func:`precision_recall_curves`.
    precision : float, optional
        Find the most calls at this precision or better.
    recall : float, optional
        Instead, find the highest threshold that keeps this share of the calls.
    false_alarms : float, optional
        Instead, find the lowest threshold with at most so many false alarms an hour, for each
        class. It needs `durations`.
    cautious : bool, default=True
        The whole interval must meet the goal. With False only the estimate must, and the
        threshold tends to miss the goal on new audio.
    durations, labels, min_overlap
        As in :func:`precision_recall_curves`.
    confidence : float, default=0.9
        Of the two-sided intervals. At 0.9, one reached class in twenty may miss its goal.

    Returns
    -------
    DataFrame
        By ``label``, the chosen row of :func:`precision_recall_curves`, the ``goal``, and a
        ``status``: "reached", or "not reachable" with the reason, and then the threshold is NaN.
        Where more verdicts could settle it, ``more_verdicts`` says about how many, to be spread
        over the scores from ``review_from`` up.
    """
    import pandas as pd

    goal = _to_goal(precision, recall, false_alarms)
    if goal.column == RATE and durations is None:
        raise InputError("A goal in false alarms an hour needs the recordings' durations.")
    confidence = check_confidence(confidence)
    evidence = gather_evidence(y_true, y_pred, labels, min_overlap, durations)
    rows = [_choose(item, goal, cautious, confidence) for item in evidence.values()]
    numbers = [*curve_columns(durations is not None), "more_verdicts", "review_from"]
    table = pd.DataFrame(rows, pd.Index(list(evidence), name="label"), [*numbers, "goal", "status"])
    table["goal"] = f"{goal.column} {goal.value:g}"
    counts = dict.fromkeys(["detections", "judged", "correct", "more_verdicts"], "Int64")
    return table.astype(dict.fromkeys(numbers, float) | counts)


def _to_goal(precision: float | None, recall: float | None, false_alarms: float | None) -> Goal:
    goals = {"precision": precision, "recall": recall, "false_alarms": false_alarms}
    given = [(name, value) for name, value in goals.items() if value is not None]
    if len(given) != 1:
        raise InputError(
            f"Give either {spelled('precision')} or {spelled('recall')}, such as 0.9, or else "
            f"{spelled('false_alarms')}, an hour."
        )
    ((name, value),) = given
    if name == "false_alarms":
        return Goal(RATE, check_number(value, spelled(name), above=True))
    return Goal(name, check_number(value, spelled(name), 0, 1, above=True))


def _choose(evidence: Evidence, goal: Goal, cautious: bool, confidence: float) -> dict[str, object]:
    curve = estimate_curve(evidence, confidence)
    is_met = goal.errors(curve, cautious) <= goal.allowed + TOLERANCE
    if goal.column == "precision":
        is_met &= np.diff(curve["correct"], prepend=0) > 0  # a lower threshold must gain a call
        is_met &= (curve["judged"] >= MIN_VERDICTS) | (not cautious)
    if not is_met.any():
        return _explain(evidence, curve, goal, confidence)
    row = np.flatnonzero(is_met)[0 if goal.column == "recall" else -1]
    return {name: values[row] for name, values in curve.items()} | {"status": "reached"}


def _explain(evidence: Evidence, curve: Curve, goal: Goal, confidence: float) -> dict[str, object]:
    """Say why a goal was not reached, and what would help."""
    estimates = goal.errors(curve, cautious=False)
    if len(evidence.score) == 0:
        return {"status": "not reachable: nothing was detected"}
    is_counted = goal.column == "recall" and not evidence.has_verdicts and evidence.n_events > 0
    if is_counted:
        is_hopeful = bool((estimates <= goal.allowed + TOLERANCE).any())
    else:
        calibration = evidence.alarm_calibration if goal.column == RATE else evidence.calibration
        errors_of = partial(goal.error_samples, evidence)
        plan = plan_verdicts(calibration, errors_of, goal.allowed, (1 - confidence) / 2)
        if plan and evidence.weight is None:  # frames can't be reviewed
            reason = "too few verdicts" if evidence.is_judged.any() else "no detection is judged"
            return {
                "status": f"not reachable yet: {reason}, so judge about {plan.n_verdicts} more",
                "more_verdicts": plan.n_verdicts,
                "review_from": evidence.score[calibration.bin_of <= plan.last_bin].min(),
            }
        is_hopeful = has_hope(calibration, errors_of(calibration), goal.allowed)
    if is_hopeful:
        lacking = "labelled calls" if is_counted else "detections"
        return {"status": f"not reachable yet: too few {lacking}, so use more recordings"}
    if goal.column == RATE:
        if "probability" not in curve:
            return {"status": "not reachable: no detection is judged"}
        least = curve[RATE + "_high"].min()
        return {"status": f"not reachable: these hours can show {least:.2g} an hour at best"}
    if goal.column == "precision":  # the first few detections' precision is mostly luck
        estimates = estimates[curve["judged"] >= min(FEWEST_KEPT, evidence.is_judged.sum())]
    if np.isnan(estimates).all():
        lacking = "call is found" if goal.column == "recall" else "detection is judged"
        return {"status": f"not reachable: no {lacking}"}
    best = np.floor(100 * (1 - np.nanmin(estimates)) + TOLERANCE) / 100
    remark = ", which is too uncertain" if best >= goal.value else ""
    return {"status": f"not reachable: best {goal.column} {best:.2f}{remark}"}
