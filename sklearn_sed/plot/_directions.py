"""Azimuth and elevation over time."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from matplotlib.lines import Line2D

from .._core import Event, sorted_labels, to_events
from ..exceptions import InputError
from ._style import checked_range, class_colours, panels, plain, time_axis

_STYLES: dict[str, dict[str, Any]] = {
    "reference": {"linewidth": 7, "alpha": 0.3},
    "predicted": {"linewidth": 1.5},
}


class DirectionDisplay:
    """Where each event comes from: references as broad bands, predictions as thin lines.

    Parameters
    ----------
    reference, predicted : Events, optional
        Of one recording.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : list of matplotlib Axes
        Azimuth and elevation.
    ax_ : matplotlib Axes
        Azimuth.
    """

    def __init__(self, *, reference: Any = None, predicted: Any = None) -> None:
        self.reference = reference
        self.predicted = predicted

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        recording: Any,
        reference: Any = None,
        *,
        ax: Any = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot what a fitted pipeline finds in one recording. See :meth:`plot`."""
        predicted = estimator.predict([recording])[0]
        return cls.from_predictions(reference, predicted, ax=ax, time_range=time_range)

    @classmethod
    def from_predictions(
        cls,
        reference: Any = None,
        predicted: Any = None,
        *,
        ax: Any = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot events that you already have. See :meth:`plot`."""
        return cls(reference=reference, predicted=predicted).plot(ax, time_range=time_range)

    def plot(self, ax: Any = None, *, time_range: tuple[float, float] | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : Axes or list of two Axes, optional
            By default a new figure.
        time_range : (float, float), optional
            The seconds to show.

        Returns
        -------
        self
        """
        given = {"reference": self.reference, "predicted": self.predicted}
        sides = {name: to_events(e, name) for name, e in given.items() if e is not None}
        everything = [event for events in sides.values() for event in events]
        if any(event.azimuth is None for event in everything):
            raise InputError("Some events have no direction. For detection, use EventDisplay.")
        span = checked_range(
            time_range, time_range[1] if time_range else max([0, *(e.offset for e in everything)])
        )
        colours = class_colours(sorted_labels(event.label for event in everything))
        self.axes_ = panels(ax, [3.2, 1.8])
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        # An event narrower than a pixel needs square ends, and must not be snapped to nothing.
        ends = {
            "solid_capstyle": "butt" if span[1] - span[0] < 300 else "projecting",
            "snap": False,
        }
        for name, events in sides.items():
            for label, colour in colours.items():
                paths = [_path(event) for event in events if event.label == label]
                time, *angles = np.hstack([np.empty((3, 0)), *paths])
                for panel, values in zip(self.axes_, angles, strict=True):
                    panel.plot(time, values, color=colour, **ends, **_STYLES[name])
        names = ("Azimuth (°, left is +)", "Elevation (°)")
        for panel, name, limit in zip(self.axes_, names, (180, 90), strict=True):
            panel.set(ylabel=name, xlim=span, ylim=(-limit - 6, limit + 6))
            panel.set_yticks(np.linspace(-limit, limit, 5))
            panel.grid(alpha=0.3)
        time_axis(self.axes_[1], *span)
        self._add_legend(list(sides), colours)
        return self

    def _add_legend(self, sides: list[str], colours: dict[Any, Any]) -> None:
        handles = [Line2D([], [], color="0.2", **_STYLES[name]) for name in sides]
        handles += [Line2D([], [], color=colour, linewidth=4) for colour in colours.values()]
        self.ax_.legend(
            handles,
            [*sides, *map(plain, colours)],
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            ncols=1 + (len(handles) - 1) // 16,
            fontsize="small",
            frameon=False,
            borderaxespad=0,
        )


def _path(event: Event) -> np.ndarray:
    """Return rows of time, azimuth and elevation, with NaN wherever the line must break."""
    rows = np.array(event.trajectory or [(event.onset, event.azimuth, event.elevation)], float)
    rows = np.vstack([rows, [event.offset, *rows[-1, 1:]], np.full(3, np.nan)])
    rows[:, 1] = (rows[:, 1] + 180) % 360 - 180
    wraps = 1 + np.flatnonzero(np.abs(np.diff(rows[:, 1])) > 180)
    return np.insert(rows, wraps, np.nan, axis=0).T
