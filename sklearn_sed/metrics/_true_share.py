"""The share of each count of detections that is expected to be right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import betaincinv

from ..exceptions import InputError
from ._calibration import BOUT_CORRELATION, Calibration, bouts
from ._curves import check_confidence
from ._pairs import ratio

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["true_share", "true_share_low", "true_share_high"]
_NEEDED = ["filename", "onset", "label", "score", "is_right"]


def true_shares(
    detections: pd.DataFrame, by: Sequence[str] = (), *, confidence: float = 0.95
) -> pd.DataFrame:
    """Estimate which share of each group of detections is right, from verdicts on some.

    A judged detection counts by its verdict, and any other by its class's calibration curve.

    Parameters
    ----------
    detections : DataFrame
        A row for each, with ``filename``, ``onset``, ``label``, ``score`` and ``is_right``, which
        is missing if there is no verdict.
    by : list of str, optional
        Columns that divide each class into groups, such as sites. A row that lacks a value in
        them only informs the curve.
    confidence : float, default=0.95

    Returns
    -------
    DataFrame
        The columns of `by`, ``label``, ``true_share``, ``true_share_low`` and ``true_share_high``.
        Classes without a verdict are left out.
    """
    import pandas as pd

    if missing := [name for name in [*_NEEDED, *by] if name not in detections]:
        raise InputError(f"detections needs the columns {missing}.")
    tail, keys = (1 - check_confidence(confidence)) / 2, [*by, "label"]
    tables = []
    for label, rows in detections.groupby("label", sort=False):
        is_judged = rows["is_right"].notna().to_numpy()
        groups = rows.groupby(keys, sort=False)
        if not is_judged.any() or groups.size().empty:
            continue
        if rows["score"].isna().any():
            raise InputError(
                f"Some detections of {label} have no score, so none can be calibrated."
            )
        is_right = rows["is_right"].astype(float).to_numpy() == 1
        place = rows["filename"].factorize()[0], rows["onset"].to_numpy(float)
        score = rows["score"].to_numpy(float)
        calibration = Calibration.fit_clustered(score, is_judged, is_right, *place)
        group = groups.ngroup().fillna(-1).to_numpy(int)
        shares = _shares(calibration, group, is_judged, is_right, bouts(*place), tail)
        tables.append(
            groups.size()
            .index.to_frame(index=False)
            .assign(**dict(zip(_COLUMNS, shares, strict=True)))
        )
    return (
        pd.concat(tables, ignore_index=True)
        if tables
        else detections[keys][:0].assign(**dict.fromkeys(_COLUMNS, np.nan))
    )


def _shares(
    calibration: Calibration,
    group: np.ndarray,
    is_judged: np.ndarray,
    is_right: np.ndarray,
    bout: np.ndarray,
    tail: float,
) -> list[np.ndarray]:
    """Return each group's expected share and its bounds. Group -1 is left out."""
    n_groups, is_counted = group.max() + 1, group >= 0
    size = np.bincount(group[is_counted], minlength=n_groups)
    accepted = np.bincount(group[is_counted], is_right[is_counted], n_groups)
    rest = is_counted & ~is_judged
    group, curves = group[rest], calibration.curves
    unjudged = np.bincount(group, minlength=n_groups)
    by_bin = csr_matrix(
        (np.ones(len(group)), (group, calibration.bin_of[rest])), (n_groups, len(curves))
    )
    # The number that is right varies with the curve, and by chance. A bout goes mostly one way.
    _, part, part_size = np.unique(group + 1j * bout[rest], return_inverse=True, return_counts=True)
    mates = ratio(np.bincount(group, part_size[part] - 1, n_groups), unjudged)
    by_chance = by_bin @ np.mean(curves * (1 - curves), axis=1) * (1 + BOUT_CORRELATION * mates)
    by_curve = np.ravel(by_bin.multiply(by_bin @ np.atleast_2d(np.cov(curves))).sum(axis=1))

    # Take the bounds from the beta distribution with this mean and variance.
    mean = ratio(by_bin @ curves.mean(axis=1), unjudged, 0.5)
    trials = ratio(mean * (1 - mean) * unjudged**2, by_chance + by_curve) - 1
    shapes = np.array([mean, 1 - mean]) * trials.clip(1e-3)
    low, high = betaincinv(*shapes, tail), betaincinv(*shapes, 1 - tail)
    # A count is whole, so round the bounds outwards.
    low, high = (
        np.floor(np.minimum(low, mean) * unjudged + 0.25),
        np.ceil(np.maximum(high, mean) * unjudged - 0.25),
    )
    mean *= unjudged
    return [
        (accepted + count) / size for count in (mean, np.minimum(low, mean), np.maximum(high, mean))
    ]
