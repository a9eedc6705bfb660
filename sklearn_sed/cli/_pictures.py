"""The pictures behind ``--plot``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._core import Events
from .._utils import atomic_path
from ..exceptions import InputError
from ._data import files_for, refuse_overwrite

_IMAGE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


class Pictures:
    """Where pictures go: nowhere, one file, or a folder with one for each recording."""

    def __init__(self, target: Path | None, names: Sequence[str], overwrite: bool) -> None:
        self.is_single = target is not None and target.suffix.lower() in _IMAGE_SUFFIXES
        self.paths: dict[str, Path] = {}
        if target is None:
            return
        if find_spec("matplotlib") is None:
            raise InputError("--plot needs matplotlib: pip install matplotlib.")
        self.paths = (
            dict.fromkeys(names, target) if self.is_single else files_for(names, target, ".png")
        )
        refuse_overwrite(set(self.paths.values()), overwrite)

    def chosen(self, events: Mapping[str, Events]) -> list[str]:
        """The recordings to draw: for a single file, the one with the most events."""
        names = [name for name in events if name in self.paths]
        return [max(names, key=lambda n: len(events[n]))] if self.is_single and names else names

    def draw(
        self, name: str, recording: Any, reference: Any, predicted: Events, scores: Any
    ) -> None:
        from matplotlib.figure import Figure

        from ..plot import DirectionDisplay, EventDisplay

        labels = {*scores.classes, *(event.label for event in reference or [])}
        lanes = 0.35 + 0.19 * max(2, len(labels))
        has_directions = scores.directions is not None
        heights = [2.4, lanes, lanes] + [2.6, 1.4] * has_directions
        figure = Figure((11, sum(heights) + 1), layout="constrained")
        axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        EventDisplay.from_predictions(recording, reference, predicted, scores=scores, ax=axes[:3])
        if has_directions:
            located = reference and [event for event in reference if event.azimuth is not None]
            span = axes[0].get_xlim()
            DirectionDisplay.from_predictions(located, predicted, ax=axes[3:], time_range=span)
            axes[2].set_xlabel("")
        with atomic_path(self.paths[name]) as temporary:
            figure.savefig(temporary, format=self.paths[name].suffix[1:].lower())
