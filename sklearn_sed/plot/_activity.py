"""When in the day each class is heard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Self

import numpy as np
import pandas as pd
from matplotlib import colormaps, pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._core import Label
from ..exceptions import InputError
from ._style import class_colours, plain
from ._types import AxesLike, Colour

_NO_AUDIO = "0.85"
_MAX_CLASSES = 8
_MAX_SITES = 10  # more lines than this can't be told apart, so they are pooled


class ActivityDisplay:
    """Daily activity: for each class, detections per analysed hour by site and by date.

    Hours without analysed audio are grey, so they differ from hours when nothing was heard.

    Attributes
    ----------
    figure_ : Figure
    axes_ : array of Axes, of shape (n_classes, 2)
    """

    def __init__(self, figure: Figure, axes: np.ndarray) -> None:
        self.figure_, self.axes_ = figure, axes

    @classmethod
    def from_summary(
        cls,
        summary: pd.DataFrame,
        *,
        classes: Sequence[Label] | None = None,
        ax: AxesLike | None = None,
    ) -> Self:
        """Draw a survey's summary.

        Parameters
        ----------
        summary : DataFrame
            From :func:`~sklearn_sed.survey.summarize` with ``by="hour"``, or some of its rows.
        classes : list, optional
            By default the eight with the most detections.
        ax : array of Axes, of shape (n_classes, 2), optional

        Returns
        -------
        ActivityDisplay
        """
        if "hour" not in getattr(summary, "columns", ()) or summary.empty:
            raise InputError('The plot needs rows from summarize(..., by="hour").')
        table = summary.astype({"count": float}).fillna({"label": "No detections", "count": 0})
        totals = table.groupby("label", sort=False)["count"].sum()
        labels = list(totals.nlargest(_MAX_CLASSES).index if classes is None else classes)
        if missing := [label for label in labels if label not in totals.index]:
            raise InputError(f"The summary lacks {missing}; it has {list(totals.index)}.")
        zone = table["hour"].dt.tz
        table = table[table["label"].isin(labels)]
        clock = table["hour"].dt.tz_localize(None)
        table = table.assign(hour=clock.dt.hour, date=clock.dt.normalize())
        if (n_sites := table["site"].nunique()) > _MAX_SITES:
            table = table.assign(site=f"All {n_sites} sites")
        colours = class_colours(list(table["site"].unique()))

        if ax is None:
            size = (11, 1 + 2.1 * len(labels))
            ax = plt.subplots(len(labels), 2, figsize=size, layout="constrained")[1]
        axes = np.asarray(ax)
        if axes.size != 2 * len(labels):
            raise InputError(f"This picture has {len(labels)} by 2 panels, but ax has {axes.size}.")
        axes = axes.reshape(-1, 2)
        for label, (left, right) in zip(labels, axes, strict=True):
            rows = table[table["label"] == label]
            _by_site(left, _rates(rows, "site"), colours)
            _by_date(right, _rates(rows, "date").asfreq("D"))
            left.set_title(f"{plain(label, 48)} ({totals[label]:,.0f})", loc="left")
        for panel in axes.flat:
            panel.set(xlim=(0, 24), xticks=range(0, 25, 3))
        for panel in axes[-1]:
            panel.set_xlabel(f"Hour of day ({zone or 'recorder time, zone unknown'})")
        figure = axes[0, 0].figure
        _legend(figure, colours)
        if classes is None and len(labels) < len(totals):
            figure.suptitle(f"The {len(labels)} most detected of {len(totals)} classes")
        return cls(figure, axes)


def _rates(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return detections per analysed hour, with a column for each hour of the day."""
    sums = rows.groupby([key, "hour"])[["count", "analysed_seconds"]].sum()
    hours = sums["analysed_seconds"].where(sums["analysed_seconds"] > 0) / 3600
    return (sums["count"] / hours).unstack().reindex(columns=range(24))


def _by_site(ax: Axes, rates: pd.DataFrame, colours: dict[Label, Colour]) -> None:
    for hour in np.flatnonzero(rates.isna().all()).tolist():
        ax.axvspan(hour, hour + 1, color=_NO_AUDIO, linewidth=0)
    for site, values in rates.iterrows():
        ax.plot(np.arange(24) + 0.5, values.to_numpy(), "o-", color=colours[site], markersize=3)
    top = _top(rates)
    ax.set(ylim=(-0.04 * top, 1.08 * top), ylabel="Detections per hour")


def _by_date(ax: Axes, rates: pd.DataFrame) -> None:
    image = ax.imshow(
        rates.to_numpy(),
        cmap=colormaps["viridis"].with_extremes(bad=_NO_AUDIO),
        vmin=0,
        vmax=_top(rates),
        aspect="auto",
        interpolation="nearest",
        extent=(0, 24, len(rates) - 0.5, -0.5),
    )
    ticks = np.arange(0, len(rates), -(-len(rates) // 6))
    ax.set_yticks(ticks, rates.index[ticks].strftime("%Y-%m-%d"))
    ax.figure.colorbar(image, ax=ax, label="Per hour, all sites")


def _top(rates: pd.DataFrame) -> float:
    return float(rates.fillna(0).to_numpy().max()) or 1.0


def _legend(figure: Figure, colours: dict[Label, Colour]) -> None:
    handles: list[Line2D | Patch] = [
        Line2D([], [], color=colour, marker="o") for colour in colours.values()
    ]
    handles.append(Patch(color=_NO_AUDIO))
    # The space keeps matplotlib from hiding a name that begins with an underscore.
    names = [f" {plain(site, 20)}" for site in colours] + ["No audio analysed"]
    place: Final = "outside lower center" if figure.get_constrained_layout() else "lower center"
    figure.legend(handles, names, loc=place, ncols=min(len(names), 6), frameon=False)
