"""Training curves."""

from __future__ import annotations

from typing import Any, Self

from matplotlib.ticker import MaxNLocator

from .._utils import final_detector
from ..exceptions import InputError
from ._style import panels, plain


class TrainingCurveDisplay:
    """The training loss of each network, epoch by epoch.

    Parameters
    ----------
    history : list of dict
        A neural detector's ``history_``.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : list of matplotlib Axes
        One for each network, since their losses have different units.
    ax_ : matplotlib Axes
        The first.
    """

    def __init__(self, history: list[dict[str, Any]]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the history of a fitted neural detector, or of a pipeline or search around one."""
        return cls(getattr(final_detector(estimator), "history_", [])).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the picture, on `ax` or a new figure, and return self."""
        networks = list(dict.fromkeys(epoch["network"] for epoch in self.history))
        if not networks:
            raise InputError("There is no training history. Only fitted neural detectors have one.")
        self.axes_ = panels(ax, [2.2] * len(networks), width=6)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        for panel, name in zip(self.axes_, networks, strict=True):
            own = [epoch for epoch in self.history if epoch["network"] == name]
            panel.plot([e["epoch"] for e in own], [e["train_loss"] for e in own], marker=".")
            panel.set_ylabel(f"{plain(name).upper()} training loss")
            panel.set_ylim(bottom=0)
            panel.grid(alpha=0.3)
        self.axes_[-1].set_xlabel("Epoch")
        self.axes_[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        return self
