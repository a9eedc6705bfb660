"""Thresholds for a wanted precision or recall."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Label
from .._utils import TOLERANCE, check_number, spelled
from ..exceptions import InputError
from ._curves import COLUMNS, class_curves
from ._estimates import Curve

if TYPE_CHECKING:
    import pandas as pd

_ENOUGH = 10  # effective verdicts


def choose_thresholds(
    y_true: Any,
    y_pred: Any,
    *,
    precision: float | None = None,
    recall: float | None = None,
    cautious: bool = False,
    labels: Iterable[Label] | None = None,
    min_overlap: float = 0.3,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Return each class's threshold for a wanted precision or recall.

    Keep the detections with ``score >= threshold``.

    Parameters
    ----------
    y_true, y_pred
        Labels or verdicts, and all scored detections. See :func:`precision_recall_curves`.
    precision : float, optional
        Find the most calls at this precision or better.
    recall : float, optional
        Instead, find the highest threshold that keeps this share of the calls.
    cautious : bool, default=False
        Ask this of the interval's lower end, not of the estimate, which the choice flatters.
    labels, min_overlap, confidence
        As in :func:`precision_recall_curves`.

    Returns
    -------
    DataFrame
        By ``label``, the chosen row of :func:`precision_recall_curves`, and a ``status``: either
        "reached", or "not reachable" with the reason, and then the threshold is NaN.
    """
    import pandas as pd

    if (precision is None) == (recall is None):
        raise InputError(f"Give either {spelled('precision')} or {spelled('recall')}, such as 0.9.")
    name, wanted = ("recall", recall) if precision is None else ("precision", precision)
    goal = check_number(wanted, spelled(name), 0, 1, above=True)
    curves = class_curves(y_true, y_pred, labels, min_overlap, confidence)
    rows = [_choose(curve, name, goal, cautious) for curve in curves.values()]
    table = pd.DataFrame(rows, pd.Index(list(curves), name="label"), [*COLUMNS, "status"])
    counts = dict.fromkeys(["detections", "judged", "correct"], "Int64")
    return table.astype(dict.fromkeys(COLUMNS, float) | counts)


def _choose(curve: Curve, name: str, goal: float, cautious: bool) -> dict[str, Any]:
    values = curve[f"{name}_low" if cautious else name]
    if np.isnan(values).all():
        lacking = "call is known" if name == "recall" and len(values) else "detection is judged"
        return {"status": f"not reachable: no {lacking}"}
    if name == "precision":
        # Lowering the threshold must gain a call, and a stray verdict can't vouch for thousands.
        enough = np.minimum(_ENOUGH, curve["judged"] / 2)
        is_founded = (curve["judged"] == curve["detections"]) | (curve["effective"] >= enough)
        is_founded |= curve["effective"] >= curve["effective"].max()
        values = np.where(is_founded & (np.diff(curve["correct"], prepend=0) > 0), values, 0)
    reaching = np.flatnonzero(values >= goal - TOLERANCE)
    if len(reaching) == 0:
        best = np.floor(100 * np.nanmax(values) + TOLERANCE) / 100
        return {"status": f"not reachable: best {'lower bound' if cautious else name} {best:.2f}"}
    row = reaching[-1 if name == "precision" else 0]
    return {column: curve[column][row] for column in COLUMNS} | {"status": "reached"}
