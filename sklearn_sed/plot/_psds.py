"""The curve that PSDS is the area under."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self, Unpack

import numpy as np

from .._core import EventsLike, FrameScores, Label
from ..metrics import PSDSCurves, ScenarioChanges, psds_curves
from ._style import class_colours, panels, plain, side_legend
from ._types import AxesLike


class PSDSOptions(ScenarioChanges, total=False):
    scenario: str | int
    labels: Iterable[Label] | None
    durations: Mapping[str, float] | Iterable[float] | float | None


class PSDSDisplay:
    """The PSD-ROC: events found against false positives an hour, overall and for each class.

    Parameters
    ----------
    curves : PSDSCurves
        From :func:`~sklearn_sed.metrics.psds_curves`.
    name : str, optional
        The system's name in the legend.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes
    line_ : matplotlib Line2D
        The overall curve.
    """

    def __init__(self, curves: PSDSCurves, *, name: str | None = None) -> None:
        self.curves = curves
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: Iterable[EventsLike] | Mapping[str, EventsLike],
        y_score: Iterable[FrameScores]
        | Mapping[str, FrameScores]
        | Iterable[EventsLike]
        | Mapping[str, EventsLike],
        *,
        name: str | None = None,
        classes: bool = True,
        ax: AxesLike | None = None,
        **options: Unpack[PSDSOptions],
    ) -> Self:
        """Plot ``psds_curves(y_true, y_score, **options)``."""
        return cls(psds_curves(y_true, y_score, **options), name=name).plot(ax, classes=classes)

    def plot(self, ax: AxesLike | None = None, *, classes: bool = True) -> Self:
        """Draw the picture, on an Axes or on a new figure, and return self.

        To compare systems, draw each on the same Axes with ``classes=False``.
        """
        (self.ax_,) = panels(ax, [3.6], width=8)
        self.figure_, (score, class_scores, curve, class_curves) = self.ax_.figure, self.curves
        end = curve["efpr"].iloc[-1]
        (self.line_,) = self.ax_.step(
            curve["efpr"],
            curve["etpr"],
            where="post",
            linewidth=2,
            zorder=3,
            color="black" if classes else None,
            label=f"{plain(self.name or 'PSDS')} ({score:.3f})",
        )
        colours = class_colours(list(class_scores.index))
        for label, points in class_curves.groupby("label", sort=False) if classes else ():
            self.ax_.step(
                np.append(points["efpr"], end),
                np.append(points["tpr"], points["tpr"].iloc[-1]),
                where="post",
                linewidth=1,
                color=colours[label],
                label=f"{plain(label)} ({class_scores.loc[label]:.3f})",
            )
        self.ax_.set(xlim=(0, end), ylim=(-0.03, 1.03))
        self.ax_.set(xlabel="Effective false positives an hour", ylabel="Share of events found")
        self.ax_.grid(alpha=0.3)
        lines = self.ax_.get_lines()
        side_legend(self.ax_, lines, [str(line.get_label()) for line in lines])
        return self
