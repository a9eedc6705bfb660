"""The results of a search over transfer options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..exceptions import InputError
from ._style import panels, plain

# A search's results hold arrays of scores and lists of parameters.
Results: TypeAlias = Mapping[str, Any] | pd.DataFrame
Cell: TypeAlias = tuple[str, str]  # the source, and the modules


class TransferGridDisplay:
    """Mean test scores by transfer source and modules, coloured by the gain over no transfer.

    Where other parameters were searched too, each cell shows its best candidate.

    Parameters
    ----------
    cv_results : dict or DataFrame
        A search's ``cv_results_``.
    metric : str, optional
        A key of the search's ``scoring``; by default ``"f1"``, or else the first.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes
    """

    def __init__(self, cv_results: Results, *, metric: str | None = None) -> None:
        self.cv_results = cv_results
        self.metric = metric

    @classmethod
    def from_cv_results(
        cls, cv_results: Results, *, metric: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot a search's ``cv_results_``."""
        return cls(cv_results, metric=metric).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture, on `ax` or a new figure, and return self."""
        metric, found = self._cells()
        baseline = found.get(None)
        cells = {key: scores for key, scores in found.items() if key is not None}
        if not cells:
            raise InputError("The search has no candidate with transfer_from set.")
        rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
        means = np.array([[cells.get((r, c), [np.nan])[0] for c in columns] for r in rows])
        gains = means - (baseline[0] if baseline else np.nanmean(means))
        # A gain within the spread of the folds stays pale.
        limit = max(np.nanmax(np.abs(gains)), *(spread for _, spread in cells.values()), 1e-9)
        (self.ax_,) = panels(ax, [0.4 + 0.8 * len(rows)], width=2 + 1.6 * max(3, len(columns)))
        self.figure_ = self.ax_.figure
        self.ax_.imshow(gains, cmap="RdBu", vmin=-1.7 * limit, vmax=1.7 * limit, aspect="auto")
        sign = -1 if metric.startswith("neg_") else 1
        for (row, column), (mean, spread) in cells.items():
            text = f"{sign * mean:.3g} ± {spread:.2g}"
            self.ax_.text(columns.index(column), rows.index(row), text, ha="center", va="center")
        self.ax_.set_xticks(range(len(columns)), map(plain, columns))
        self.ax_.set_yticks(range(len(rows)), map(plain, rows))
        self.ax_.set_xlabel("Modules transferred (blue is better; ± is the spread of the folds)")
        title = plain(metric.removeprefix("neg_").replace("_", " "))
        if baseline:
            title += f"; without transfer {sign * baseline[0]:.3g} ± {baseline[1]:.2g}"
        self.ax_.set_title(title)
        return self

    def _cells(self) -> tuple[str, dict[Cell | None, tuple[float, float]]]:
        """Return the metric, and each cell's best mean and its spread; None is no transfer."""
        results = self.cv_results
        known = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
        metric = self.metric or ("f1" if "f1" in known else next(iter(known), ""))
        if metric not in known:
            raise InputError(f"metric must be one of {known}, got {metric!r}.")
        cells: dict[Cell | None, tuple[float, float]] = {}
        sources: dict[int, str] = {}
        scores = results[f"mean_test_{metric}"], results[f"std_test_{metric}"]
        for params, mean, spread in zip(results["params"], *scores, strict=True):
            source, modules = (_setting(params, f"transfer_{end}") for end in ("from", "modules"))
            key = None
            if source is not None:
                row = {"sed": "SED → SEL", "sel": "SEL → SED"}.get(str(source))
                row = row or sources.setdefault(id(source), f"source {len(sources) + 1}")
                names = [modules] if isinstance(modules, str) else modules
                key = (row, (" + ".join(names) or "none") if isinstance(names, Iterable) else "all")
            if np.isfinite(mean) and mean > cells.get(key, [-np.inf])[0]:
                cells[key] = (mean, spread)
        return metric, cells


def _setting(params: Mapping[str, object], name: str) -> object:
    return next((value for key, value in params.items() if key.split("__")[-1] == name), None)
