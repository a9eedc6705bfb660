"""A spectrogram with events and frame scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._audio import open_audio
from .._core import Events, EventsLike, FrameScores, Label, Recording, sorted_labels, to_events
from .._utils import PathLike
from ._spectrogram import draw_spectrogram
from ._style import (
    PREDICTED_COLOUR,
    REFERENCE_COLOUR,
    checked_range,
    column_peaks,
    panels,
    plain,
    time_axis,
)
from ._types import AudioModel, AxesLike

_UNREVIEWED: dict[str, Any] = {
    "facecolor": "#c9d6e6",
    "edgecolor": "white",
    "hatch": "///",
    "linewidth": 0,
}


class EventDisplay:
    """A recording's spectrogram, with events and frame scores beneath.

    Events with frequency bounds get a box: white for the reference, dashed for predictions. Time
    that the reference did not review for a class is hatched in its lane.

    Parameters
    ----------
    recording : path or Recording
    reference, predicted : Events, optional
    scores : FrameScores, optional

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : list of matplotlib Axes
        The spectrogram, then the events and the scores if there are any.
    ax_ : matplotlib Axes
        The spectrogram.
    """

    def __init__(
        self,
        recording: PathLike | Recording,
        *,
        reference: EventsLike = None,
        predicted: EventsLike = None,
        scores: FrameScores | None = None,
    ) -> None:
        self.recording = recording
        self.reference = reference
        self.predicted = predicted
        self.scores = scores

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
        scores, predicted = estimator.predict_proba([recording]), estimator.predict([recording])
        display = cls(recording, reference=reference, predicted=predicted[0], scores=scores[0])
        return display.plot(ax, time_range=time_range)

    @classmethod
    def from_predictions(
        cls,
        recording: PathLike | Recording,
        reference: EventsLike = None,
        predicted: EventsLike = None,
        *,
        scores: FrameScores | None = None,
        ax: AxesLike | None = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot events that you already have. See :meth:`plot`."""
        display = cls(recording, reference=reference, predicted=predicted, scores=scores)
        return display.plot(ax, time_range=time_range)

    def plot(
        self, ax: AxesLike | None = None, *, time_range: tuple[float, float] | None = None
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : Axes or list of Axes, optional
            One to divide into panels, or one for each panel. By default a new figure.
        time_range : (float, float), optional
            The seconds to show.

        Returns
        -------
        self
        """
        audio = open_audio(self.recording)
        span = checked_range(time_range, audio.duration)
        given = {"reference": self.reference, "predicted": self.predicted}
        sides = {name: to_events(e, audio.name) for name, e in given.items() if e is not None}
        labels = [label for events in sides.values() for label in events.labels]
        labels += [s[2] for e in sides.values() for s in e.reviewed or () if len(s) == 3]
        classes = sorted_labels([*labels, *(self.scores.classes if self.scores else ())])
        lanes = 0.35 + 0.19 * max(2, len(classes))
        heights = [2.4] + [lanes] * (bool(sides) + bool(self.scores))
        self.axes_ = panels(ax, heights)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        draw_spectrogram(self.ax_, self.recording, span, sides)
        self.ax_.set_title(plain(audio.name, 70), loc="left")
        if sides:
            _draw_events(self.axes_[1], sides, classes, audio.duration)
        if self.scores:
            _draw_scores(self.axes_[-1], self.scores, classes, span)
        for panel in self.axes_:
            panel.set_xlim(span)
        time_axis(self.axes_[-1], *span)
        return self


def _draw_events(ax: Axes, sides: dict[str, Events], classes: list[Label], duration: float) -> None:
    colours = {"reference": REFERENCE_COLOUR, "predicted": PREDICTED_COLOUR}
    height = 0.8 / len(sides)
    for level, (name, events) in enumerate(sides.items()):
        for lane, label in enumerate(classes):
            bars = [(event.onset, event.duration) for event in events if event.label == label]
            # The edge keeps an event visible when it is narrower than a pixel.
            place = (lane - 0.4 + level * height, height)
            ax.broken_barh(bars, place, color=colours[name], linewidth=0.5)
    for lane in range(0, len(classes), 2):
        ax.axhspan(lane - 0.5, lane + 0.5, color="0.95", zorder=0)
    handles = [Patch(color=colours[name], label=name) for name in sides]
    reference = sides.get("reference", Events())
    if not reference.is_complete:
        handles.append(Patch(label="not reviewed", **_UNREVIEWED))
        for lane, label in enumerate(classes):
            edges = np.r_[0, reference.reviewed_for(label).ravel(), duration].clip(0, duration)
            gaps = [(start, stop - start) for start, stop in edges.reshape(-1, 2) if stop > start]
            ax.broken_barh(gaps, (lane - 0.5, 1), zorder=0.5, **_UNREVIEWED)
    _label_lanes(ax, classes, "Events", reference.untimed)
    ax.legend(
        handles=handles,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0,
        borderpad=0.1,
    )


def _draw_scores(
    ax: Axes, scores: FrameScores, classes: list[Label], span: tuple[float, float]
) -> None:
    first, last = (int(time * scores.frame_rate) for time in span)
    shown = scores.values[min(first, len(scores.values) - 1) : last + 2]
    peaks = column_peaks(shown, 800)
    image = np.zeros((len(classes), len(peaks)))
    image[[classes.index(label) for label in scores.classes]] = peaks.T
    left = (first - 0.5) / scores.frame_rate
    extent = (left, left + len(shown) / scores.frame_rate, len(classes) - 0.5, -0.5)
    ax.imshow(
        image, aspect="auto", cmap="Blues", vmin=0, vmax=1, extent=extent, interpolation="nearest"
    )
    _label_lanes(ax, classes, "Frame scores, from 0 (white) to 1 (dark)")


def _label_lanes(ax: Axes, classes: list[Label], title: str, tags: Sequence[Label] = ()) -> None:
    names = [plain(label) + " (tag)" * (label in tags) for label in classes]
    ax.set_yticks(range(len(classes)), names, fontsize="small")
    ax.set_ylim(max(1, len(classes)) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_title(title, loc="left", fontsize="medium")
