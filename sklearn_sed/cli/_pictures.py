"""The pictures behind ``--plot``."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .._core import Events, FrameScores, Label, Recording
from .._utils import PathLike, atomic_path
from ..exceptions import InputError
from ._data import files_for, refuse_overwrite

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_LANES = 100
IMAGE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


class Pictures:
    """Where pictures go: nowhere, one file, or a folder with one for each recording."""

    def __init__(self, target: Path | None, names: Sequence[str], overwrite: bool) -> None:
        self.is_single = target is not None and target.suffix.lower() in IMAGE_SUFFIXES
        self.paths: dict[str, Path] = {}
        if target is None:
            return
        _need_matplotlib()
        self.paths = (
            dict.fromkeys(names, target) if self.is_single else files_for(names, target, ".png")
        )
        refuse_overwrite(set(self.paths.values()), overwrite)

    def chosen(self, events: Mapping[str, Events]) -> list[str]:
        """The recordings to draw: for a single file, the one with the most events."""
        names = [name for name in events if name in self.paths]
        return [max(names, key=lambda n: len(events[n]))] if self.is_single and names else names

    def draw(
        self,
        name: str,
        recording: PathLike | Recording,
        reference: Events | None,
        predicted: Events,
        scores: FrameScores,
    ) -> None:
        from matplotlib.figure import Figure

        from ..plot import DirectionDisplay, EventDisplay

        scores = _heard_classes(scores, {event.label for event in predicted})
        labels = {*scores.classes, *Events(() if reference is None else reference).labels}
        lane_height = 0.35 + 0.19 * max(2, len(labels))
        has_directions = scores.directions is not None
        located = [event for event in reference or () if event.azimuth is not None]
        n_extra_panels = sum(
            any(getattr(event, name) is not None for event in (*located, *predicted))
            for name in ("elevation", "distance")
        )
        heights = [2.4, lane_height, lane_height] + (
            [2.6] + [1.4] * n_extra_panels
        ) * has_directions
        figure = Figure((11, sum(heights) + 1), layout="constrained")
        axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        EventDisplay.from_predictions(recording, reference, predicted, scores=scores, ax=axes[:3])
        if has_directions:
            span = axes[0].get_xlim()
            DirectionDisplay.from_predictions(
                located or None, predicted, ax=axes[3:], time_range=span
            )
            axes[2].set_xlabel("")
        _save(figure, self.paths[name])


def _heard_classes(scores: FrameScores, detected: set[Label]) -> FrameScores:
    """Of a published model's hundreds of classes, keep those that were detected."""
    if len(scores.classes) <= _MOST_LANES or scores.directions is not None:
        return scores
    best = scores.values.max(axis=0).argmax()
    columns = [k for k, label in enumerate(scores.classes) if label in detected or k == best]
    classes = tuple(scores.classes[k] for k in columns)
    return replace(scores, values=scores.values[:, columns], classes=classes)


def check_image(path: Path) -> None:
    _need_matplotlib()
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"--plot must end in one of {', '.join(IMAGE_SUFFIXES)}, got {path}.")


def draw_curves(curves: pd.DataFrame, thresholds: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    from ..plot import PrecisionRecallDisplay

    figure = Figure((8, 7), layout="constrained")
    PrecisionRecallDisplay(curves, thresholds=thresholds).plot(figure.subplots(2))
    _save(figure, path)


def draw_activity(hourly: pd.DataFrame, path: Path) -> None:
    from ..plot import ActivityDisplay

    _draw_offscreen(lambda: ActivityDisplay.from_summary(hourly).figure_, path)


def draw_confusion(matrix: pd.DataFrame, path: Path) -> None:
    from ..plot import EventConfusionDisplay

    _draw_offscreen(lambda: EventConfusionDisplay(matrix).plot().figure_, path)


def _draw_offscreen(draw: Callable[[], Figure], path: Path) -> None:
    from matplotlib import pyplot as plt

    plt.switch_backend("agg")
    figure = draw()
    _save(figure, path)
    plt.close(figure)


def _need_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError("Pictures need matplotlib: pip install matplotlib.")


def _save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower())
