"""Training curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._utils import final_detector
from ..exceptions import InputError
from ._style import panels, plain
from ._types import AxesLike

Epoch: TypeAlias = Mapping[str, str | float | None]  # one record of history_
_LINES: dict[str, dict[str, Any]] = {
    "train_loss": {"label": "training loss", "color": "tab:blue"},
    "valid_loss": {"label": "validation loss", "color": "tab:orange"},
    "valid_f1": {"label": "validation F1", "color": "tab:green", "linestyle": "--"},
}


class TrainingCurveDisplay:
    """The training loss of each network, epoch by epoch, and its validation scores if any.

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
    f1_axes_ : list of matplotlib Axes
        The right-hand axis of each network that has a ``valid_f1``.
    """

    def __init__(self, history: Sequence[Epoch]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: object, *, ax: AxesLike | None = None) -> Self:
        """Plot the history of a fitted neural detector, or of a pipeline or search around one."""
        return cls(getattr(final_detector(estimator), "history_", [])).plot(ax)

    def plot(self, ax: AxesLike | None = None) -> Self:
        """Draw the picture, on `ax` or a new figure, and return self."""
        networks = list(dict.fromkeys(epoch["network"] for epoch in self.history))
        if not networks:
            raise InputError("There is no training history. Only fitted neural detectors have one.")
        self.axes_ = panels(ax, [2.2] * len(networks), width=6)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        self.f1_axes_: list[Axes] = []
        for panel, name in zip(self.axes_, networks, strict=True):
            epochs = [epoch for epoch in self.history if epoch["network"] == name]
            lines = _draw(panel, epochs, "train_loss") + _draw(panel, epochs, "valid_loss")
            if any(epoch.get("valid_f1") is not None for epoch in epochs):
                self.f1_axes_.append(panel.twinx())
                lines += _draw(self.f1_axes_[-1], epochs, "valid_f1")
                self.f1_axes_[-1].set(ylabel="Validation F1", ylim=(0, 1.02))
            if len(lines) > 1:
                panel.legend(
                    handles=lines,
                    loc="lower left",
                    bbox_to_anchor=(0, 1),
                    ncols=3,
                    fontsize="small",
                    frameon=False,
                    borderaxespad=0,
                )
            panel.set_ylabel(f"{plain(name).upper()} {'' if lines[1:] else 'training '}loss")
            panel.set_ylim(bottom=0)
            panel.grid(alpha=0.3)
        self.axes_[-1].set_xlabel("Epoch")
        self.axes_[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        return self


def _draw(ax: Axes, epochs: Sequence[Epoch], key: str) -> list[Line2D]:
    points = [(epoch["epoch"], epoch[key]) for epoch in epochs if epoch.get(key) is not None]
    return ax.plot(*zip(*points, strict=True), marker=".", **_LINES[key]) if points else []
