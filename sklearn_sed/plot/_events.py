"""A spectrogram with events and frame scores."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from matplotlib.patches import Patch

from .._audio import open_audio
from .._core import Events, FrameScores, Label, sorted_labels, to_events
from ._style import (
    PREDICTED_COLOUR,
    REFERENCE_COLOUR,
    checked_range,
    column_peaks,
    panels,
    plain,
    time_axis,
)

_BANDS = 96
_DYNAMIC_RANGE = 70


class EventDisplay:
    """A recording's spectrogram, with events and frame scores beneath.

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
        recording: Any,
        *,
        reference: Any = None,
        predicted: Any = None,
        scores: FrameScores | None = None,
    ) -> None:
        self.recording = recording
        self.reference = reference
        self.predicted = predicted
        self.scores = scores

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
        scores, predicted = estimator.predict_proba([recording]), estimator.predict([recording])
        display = cls(recording, reference=reference, predicted=predicted[0], scores=scores[0])
        return display.plot(ax, time_range=time_range)

    @classmethod
    def from_predictions(
        cls,
        recording: Any,
        reference: Any = None,
        predicted: Any = None,
        *,
        scores: FrameScores | None = None,
        ax: Any = None,
        time_range: tuple[float, float] | None = None,
    ) -> Self:
        """Plot events that you already have. See :meth:`plot`."""
        display = cls(recording, reference=reference, predicted=predicted, scores=scores)
        return display.plot(ax, time_range=time_range)

    def plot(self, ax: Any = None, *, time_range: tuple[float, float] | None = None) -> Self:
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
        labels = [event.label for events in sides.values() for event in events]
        classes = sorted_labels([*labels, *(self.scores.classes if self.scores else ())])
        lanes = 0.35 + 0.19 * max(2, len(classes))
        heights = [2.4] + [lanes] * (bool(sides) + bool(self.scores))
        self.axes_ = panels(ax, heights)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        _draw_spectrogram(self.ax_, self.recording, span)
        self.ax_.set_title(plain(audio.name, 70), loc="left")
        if sides:
            _draw_events(self.axes_[1], sides, classes)
        if self.scores:
            _draw_scores(self.axes_[-1], self.scores, classes, span)
        for panel in self.axes_:
            panel.set_xlim(span)
        time_axis(self.axes_[-1], *span)
        return self


def _draw_spectrogram(ax: Any, recording: Any, span: tuple[float, float]) -> None:
    from librosa import mel_frequencies

    from ..features import MelBandEnergy

    # Fine steps for a short clip; for a long one, frames that still leave no sample out.
    hop = 0.005 if open_audio(recording).duration < 120 else 0.02
    featurizer = MelBandEnergy(
        _BANDS, mono=True, frame_duration=max(0.02, 2 * hop), hop_duration=hop
    )
    features = featurizer.fit_transform([recording])[0, 0]
    first, last = (int(time * features.frame_rate) for time in span)
    shown = features.values[first : last + 2, :, 0]
    levels = column_peaks(shown)
    top = levels.max()
    left = (first - 0.5) / features.frame_rate
    ax.imshow(
        levels.T,
        origin="lower",
        aspect="auto",
        cmap="magma",
        extent=(left, left + len(shown) / features.frame_rate, 0, _BANDS),
        vmin=max(top - _DYNAMIC_RANGE, np.quantile(levels, 0.05)) - 1,
        vmax=top,
    )
    centres = mel_frequencies(_BANDS + 2, fmax=featurizer.sample_rate_ / 2)[1:-1] / 1000
    ticks = [khz for khz in 0.5 * 2.0 ** np.arange(12) if centres[0] <= khz <= centres[-1]]
    ax.set_yticks(np.interp(ticks, centres, np.arange(_BANDS) + 0.5), [f"{t:g}" for t in ticks])
    ax.set_ylabel("Frequency (kHz)")


def _draw_events(ax: Any, sides: dict[str, Events], classes: list[Label]) -> None:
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
    _label_lanes(ax, classes, "Events")
    ax.legend(
        handles=[Patch(color=colours[name], label=name) for name in sides],
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        frameon=False,
        borderaxespad=0,
        borderpad=0.1,
    )


def _draw_scores(
    ax: Any, scores: FrameScores, classes: list[Label], span: tuple[float, float]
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


def _label_lanes(ax: Any, classes: list[Label], title: str) -> None:
    ax.set_yticks(range(len(classes)), [plain(label) for label in classes], fontsize="small")
    ax.set_ylim(max(1, len(classes)) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_title(title, loc="left", fontsize="medium")
