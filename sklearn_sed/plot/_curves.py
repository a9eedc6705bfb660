"""Precision-recall curves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self, TypedDict, Unpack

import numpy as np
import pandas as pd

from .._core import EventsLike, Label, TargetsLike
from ..metrics import precision_recall_curves
from ._style import class_colours, panels, plain, side_legend
from ._types import AxesLike

_POINTS = 1000
_MAX_BANDS = 6


class CurveOptions(TypedDict, total=False):
    labels: Iterable[Label] | None
    min_overlap: float
    confidence: float


class PrecisionRecallDisplay:
    """Each class's precision against recall, and against the threshold.

    Parameters
    ----------
    curves : DataFrame
        From :func:`~sklearn_sed.metrics.precision_recall_curves`. With up to six classes, the
        intervals of precision are shaded.
    thresholds : DataFrame, optional
        From :func:`~sklearn_sed.metrics.choose_thresholds`, drawn as dots.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : list of matplotlib Axes
        Against recall, then against the threshold.
    ax_ : matplotlib Axes
        The first.
    """

    def __init__(self, curves: pd.DataFrame, *, thresholds: pd.DataFrame | None = None) -> None:
        self.curves = curves
        self.thresholds = thresholds

    @classmethod
    def from_predictions(
        cls,
        y_true: TargetsLike | Mapping[str, EventsLike],
        y_pred: TargetsLike | Mapping[str, EventsLike],
        *,
        ax: AxesLike | None = None,
        **options: Unpack[CurveOptions],
    ) -> Self:
        """Plot ``precision_recall_curves(y_true, y_pred, **options)``."""
        return cls(precision_recall_curves(y_true, y_pred, **options)).plot(ax)

    def plot(self, ax: AxesLike | None = None) -> Self:
        """Draw the picture, on one Axes to divide, on two, or on a new figure, and return self."""
        self.axes_ = panels(ax, [3.4, 2.6], width=8, sharex=False)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        curves = dict(list(self.curves.groupby("label", sort=False)))
        colours = class_colours(list(curves))
        handles = {}
        for label, curve in curves.items():
            rows = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _POINTS).astype(int))]
            colour = colours[label]
            for panel, x in zip(self.axes_, ("recall", "threshold"), strict=True):
                marker = "." if len(rows) < 30 else ""
                (handles[label],) = panel.plot(
                    rows[x], rows["precision"], marker=marker, color=colour
                )
                if len(curves) <= _MAX_BANDS:
                    band = rows["precision_low"], rows["precision_high"]
                    panel.fill_between(rows[x], *band, alpha=0.15, linewidth=0, color=colour)
                if self.thresholds is not None and label in self.thresholds.index:
                    chosen = self.thresholds.loc[label]
                    panel.plot(
                        chosen[x], chosen["precision"], "o", mec="black", zorder=3, color=colour
                    )
        for panel, name in zip(self.axes_, ("Recall", "Threshold"), strict=True):
            panel.set(xlabel=name, ylabel="Precision", ylim=(-0.03, 1.03))
            panel.grid(alpha=0.3)
        self.ax_.set_xlim(-0.02, 1.02)
        side_legend(self.ax_, list(handles.values()), [plain(label) for label in handles])
        return self
