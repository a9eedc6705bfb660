"""The confusion matrix of events."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self, TypedDict, Unpack, cast

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._core import EventsLike, Label, TargetsLike
from ..metrics import event_confusion_matrix
from ._style import panels, plain

_MAX_NUMBERED = 40  # classes; with more, the cells are too small for their numbers
_MAX_INCHES = 18


class MatrixOptions(TypedDict, total=False):
    labels: Iterable[Label] | None
    collar: float
    offset_ratio: float
    normalize: str | None


class EventConfusionDisplay:
    """A confusion matrix of events, with the hits in blue and the errors in red.

    A cell's shade is its share of its row, so that rare classes show as clearly as common ones.

    Parameters
    ----------
    matrix : DataFrame
        From :func:`~sklearn_sed.metrics.event_confusion_matrix`.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes
    """

    def __init__(self, matrix: pd.DataFrame) -> None:
        self.matrix = matrix

    @classmethod
    def from_predictions(
        cls,
        y_true: TargetsLike | Mapping[str, EventsLike],
        y_pred: TargetsLike | Mapping[str, EventsLike],
        *,
        ax: Axes | None = None,
        **options: Unpack[MatrixOptions],
    ) -> Self:
        """Plot ``event_confusion_matrix(y_true, y_pred, **options)``."""
        return cls(event_confusion_matrix(y_true, y_pred, **options)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture, on `ax` or a new figure, and return self."""
        values, size = self.matrix.to_numpy(), len(self.matrix)
        inches = min(2.4 + 0.42 * size, _MAX_INCHES)
        (self.ax_,) = panels(ax, [inches - 0.8], width=inches)
        self.figure_ = cast(Figure, self.ax_.figure)
        shares = values / values.sum(axis=1, keepdims=True).clip(1e-12)
        is_hit = np.eye(size, dtype=bool)[..., None]
        colours = np.where(is_hit, colormaps["Blues"](shares), colormaps["Reds"](shares))
        colours[values == 0] = 1
        self.ax_.imshow(colours, interpolation="nearest")
        for row, column in np.argwhere(values) if size <= _MAX_NUMBERED + 1 else ():
            value = values[row, column]
            self.ax_.text(
                column,
                row,
                f"{value:.2f}" if values.dtype.kind == "f" else str(value),
                color="white" if shares[row, column] > 0.6 else "black",
                ha="center",
                va="center",
                fontsize="small",
            )
        for divide in (self.ax_.axhline, self.ax_.axvline):
            divide(size - 1.5, color="0.4", linewidth=0.8)
        names = map(plain, self.matrix.columns)
        self.ax_.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor")
        self.ax_.set_yticks(range(size), map(plain, self.matrix.index))
        self.ax_.tick_params(labelsize=min(10, 50 * inches / size))
        self.ax_.set(xlabel="Detected as", ylabel="Labelled as")
        return self
