"""Precision-recall curves."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from ..metrics import precision_recall_curves
from ._style import class_colours, panels, plain, side_legend

_POINTS = 1000
_MOST_BANDS = 6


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

    def __init__(self, curves: Any, *, thresholds: Any = None) -> None:
        self.curves = curves
        self.thresholds = thresholds

    @classmethod
    def from_predictions(cls, y_true: Any, y_pred: Any, *, ax: Any = None, **options: Any) -> Self:
        """Plot ``precision_recall_curves(y_true, y_pred, **options)``."""
        return cls(precision_recall_curves(y_true, y_pred, **options)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the picture, on one Axes to divide, on two, or on a new figure, and return self."""
        self.axes_ = panels(ax, [3.4, 2.6], width=8, sharex=False)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        curves = dict(list(self.curves.groupby("label", sort=False)))
        colours = class_colours(list(curves))
        handles = {}
        for label, whole in curves.items():
            rows = whole.iloc[np.unique(np.linspace(0, len(whole) - 1, _POINTS).astype(int))]
            style = {"color": colours[label]}
            for panel, x in zip(self.axes_, ("recall", "threshold"), strict=True):
                marker = "." if len(rows) < 30 else ""
                (handles[label],) = panel.plot(rows[x], rows["precision"], marker=marker, **style)
                if len(curves) <= _MOST_BANDS:
                    band = rows["precision_low"], rows["precision_high"]
                    panel.fill_between(rows[x], *band, alpha=0.15, linewidth=0, **style)
                if self.thresholds is not None and label in self.thresholds.index:
                    chosen = self.thresholds.loc[label]
                    panel.plot(chosen[x], chosen["precision"], "o", mec="black", zorder=3, **style)
        for panel, name in zip(self.axes_, ("Recall", "Threshold"), strict=True):
            panel.set(xlabel=name, ylabel="Precision", ylim=(-0.03, 1.03))
            panel.grid(alpha=0.3)
        self.ax_.set_xlim(-0.02, 1.02)
        side_legend(self.ax_, list(handles.values()), [plain(label) for label in handles])
        return self
