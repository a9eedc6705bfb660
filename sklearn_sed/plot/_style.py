"""What the displays share: panels, colours and plain text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpecBase
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._core import Label
from ..exceptions import InputError
from ._types import AxesLike, Colour

REFERENCE_COLOUR = "0.25"
PREDICTED_COLOUR = "tab:orange"
_LONGEST_LABEL = 28


def panels(
    ax: AxesLike | None, heights: Sequence[float], *, width: float = 10, sharex: bool = True
) -> list[Axes]:
    """Stack panels of these heights in inches: on a new figure, within one Axes, or as given."""
    grid: GridSpecBase
    if ax is None:
        figure = plt.figure(figsize=(width, sum(heights) + 0.8), layout="constrained")
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
    elif not isinstance(ax, Axes):
        if len(ax) != len(heights):
            raise InputError(f"This picture has {len(heights)} panels, but ax has {len(ax)}.")
        return list(ax)
    elif len(heights) == 1:
        return [ax]
    elif (place := ax.get_subplotspec()) is None:
        raise InputError(f"Only a subplot can be divided. Give {len(heights)} Axes instead.")
    else:
        grid = place.subgridspec(len(heights), 1, height_ratios=heights)
        ax.set_axis_off()
    return list(grid.subplots(sharex=sharex, squeeze=False)[:, 0])


def plain(label: object, longest: int = _LONGEST_LABEL) -> str:
    """Return text that matplotlib shows as it is, and not as a formula between dollar signs."""
    text = " ".join(str(label).encode(errors="replace").decode().split())
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


def class_colours(classes: Sequence[Label]) -> dict[Label, Colour]:
    if len(classes) <= 10:
        palette = colormaps["tab10"](range(10))
    else:
        palette = np.vstack([colormaps[name](range(20)) for name in ("tab20", "tab20b")])
    return {label: tuple(palette[index % len(palette)]) for index, label in enumerate(classes)}


def side_legend(ax: Axes, handles: Sequence[Artist], names: list[str]) -> None:
    ax.legend(
        handles,
        names,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=1 + max(0, len(handles) - 1) // 16,
        fontsize="small",
        frameon=False,
        borderaxespad=0,
    )


def time_axis(ax: Axes, start: float, stop: float) -> None:
    ax.set_xlim(start, stop)
    if stop - start <= 180:
        ax.set_xlabel("Time (s)")
        return
    ticks = 60 * np.array(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(start / 60, stop / 60))
    ax.set_xticks(ticks[(ticks >= start) & (ticks <= stop)])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda time, _: f"{time / 60:g}"))
    ax.set_xlabel("Time (min)")


def checked_range(time_range: tuple[float, float] | None, duration: float) -> tuple[float, float]:
    start, stop = time_range or (0.0, max(duration, 0.01))
    if not 0 <= start < stop or start > duration:
        raise InputError(f"time_range={time_range} is not within the {duration:g} s there are.")
    return start, stop


def column_peaks(values: np.ndarray, columns: int = 2000) -> np.ndarray:
    """Downsample the first axis by max-pooling, so that a brief sound still shows in an hour."""
    starts = np.unique(np.linspace(0, len(values), columns, endpoint=False).astype(int))
    return np.maximum.reduceat(values, starts, axis=0)
