"""Azimuth, elevation and distance over time."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._core import Event, EventsLike, Label, Recording, sorted_labels, to_events
from .._utils import PathLike
from ..exceptions import InputError
from ._style import checked_range, class_colours, panels, plain, side_legend, time_axis
from ._types import AudioModel, AxesLike, Colour

_STYLES: dict[str, dict[str, Any]] = {
    "reference": {"linewidth": 7, "alpha": 0.3},
    "predicted": {"linewidth": 1.5},
}
_NAMES = ("Azimuth (°, left is +)", "Elevation (°)", "Distance (m)")
_HEIGHTS = (3.2, 1.8, 1.8)
_MAX_DOTS = 500


class DirectionDisplay:
    """Where each event comes from: references as broad bands, predictions as thin lines.

    Simultaneous sources of a class are lines of one colour, each with a dot at its onset.

    Parameters
    ----------
    reference, predicted : Events, optional
        Of one recording.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : list of matplotlib Axes
        Azimuth, then elevation and distance if any event has them.
    ax_ : matplotlib Axes
        Azimuth.
    """

    def __init__(self, *, reference: EventsLike = None, predicted: EventsLike = None) -> None:
        self.reference = reference
        self.predicted = predicted

    @classmethod
    def from_estimator(
        cls,
        estimator: AudioModel,
        recording: PathLike | Recording,
        reference: EventsLike = None,
        *,
        ax: AxesLike | None = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot what a fitted pipeline finds in one recording. See :meth:`plot`."""
        predicted = estimator.predict([recording])[0]
        return cls.from_predictions(reference, predicted, ax=ax, time_range=time_range)

    @classmethod
    def from_predictions(
        cls,
        reference: EventsLike = None,
        predicted: EventsLike = None,
        *,
        ax: AxesLike | None = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot events that you already have. See :meth:`plot`."""
        return cls(reference=reference, predicted=predicted).plot(ax, time_range=time_range)

    def plot(
        self, ax: AxesLike | None = None, *, time_range: tuple[float, float] | None = None
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : Axes or list of Axes, optional
            One to divide, or up to three: for azimuth, elevation and distance, leaving out those
            that no event has. By default a new figure.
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
        shown = _quantities(everything, None if ax is None or isinstance(ax, Axes) else len(ax))
        self.axes_ = panels(ax, [_HEIGHTS[index] for index in shown])
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        # An event narrower than a pixel needs square ends, and must not be snapped to nothing.
        line: dict[str, Any] = {
            "solid_capstyle": "butt" if span[1] - span[0] < 300 else "projecting",
            "snap": False,
        }
        for name, events in sides.items():
            for label, colour in colours.items():
                paths = [_path(event) for event in events if event.label == label]
                time, *place = np.hstack([np.empty((4, 0)), *paths])
                onsets = np.cumsum([0, *(path.shape[1] for path in paths)])[:-1].tolist()
                has_dots = name == "predicted" and 0 < len(paths) <= _MAX_DOTS
                dots: dict[str, Any] = {"marker": ".", "markevery": onsets} if has_dots else {}
                for panel, index in zip(self.axes_, shown, strict=True):
                    panel.plot(time, place[index], color=colour, **(line | dots | _STYLES[name]))
        for panel, index in zip(self.axes_, shown, strict=True):
            _label_axis(panel, index, has_elevation=1 in shown)
            panel.set_xlim(span)
        time_axis(self.axes_[-1], *span)
        self._add_legend(list(sides), colours)
        return self

    def _add_legend(self, sides: list[str], colours: dict[Label, Colour]) -> None:
        handles = [Line2D([], [], color="0.2", **_STYLES[name]) for name in sides]
        handles += [Line2D([], [], color=colour, linewidth=4) for colour in colours.values()]
        side_legend(self.ax_, handles, [*sides, *map(plain, colours)])


def _quantities(events: list[Event], n_panels: int | None) -> list[int]:
    """Return which of azimuth, elevation and distance to show."""
    is_used = [
        True,
        any(event.elevation is not None for event in events),
        any(event.distance is not None for event in events),
    ]
    used_first = sorted(range(3), key=lambda index: not is_used[index])
    return sorted(used_first[: n_panels or sum(is_used)])


def _label_axis(ax: Axes, index: int, has_elevation: bool) -> None:
    ax.set_ylabel(_NAMES[index])
    ax.grid(alpha=0.3)
    if index == 2:
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
        return
    is_frontal = not has_elevation and np.abs(ax.dataLim.intervaly).max() <= 90
    limit = 90 if index == 1 or is_frontal else 180
    ax.set(ylim=(-limit - 6, limit + 6), yticks=np.linspace(-limit, limit, 5))


def _path(event: Event) -> np.ndarray:
    """Return rows of time, azimuth, elevation and distance, with NaN where the line must break."""
    rows = event.path()
    # A point label needs some length to be drawn at all.
    end = max(event.offset, event.onset + 0.02)
    rows = np.vstack([rows, [end, *rows[-1, 1:]], np.full(4, np.nan)])
    rows[:, 1] = (rows[:, 1] + 180) % 360 - 180
    if len(rows) == 3:
        return rows.T
    wraps = 1 + np.flatnonzero(np.abs(np.diff(rows[:, 1])) > 180)
    return np.insert(rows, wraps, np.nan, axis=0).T
