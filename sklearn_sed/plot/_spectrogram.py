"""A mel spectrogram, and boxes on it."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .._audio import open_audio, read_excerpts
from .._core import Events, Recording
from .._utils import PathLike
from ._style import column_peaks

_BANDS = 96
_DYNAMIC_RANGE = 70
_SHORT_VIEW = 120  # seconds
_BOX_STYLES: dict[str, dict[str, Any]] = {
    "reference": {"edgecolor": "white"},
    "predicted": {"edgecolor": "cyan", "linestyle": "--"},
}


def draw_spectrogram(
    ax: Axes, recording: PathLike | Recording, span: tuple[float, float], sides: dict[str, Events]
) -> None:
    from ..features import MelBandEnergy, mel_corners

    # A short view gets a small hop. A long one gets a larger hop, with frames that still overlap.
    is_short = span[1] - span[0] < _SHORT_VIEW
    hop = 0.005 if is_short else 0.02
    recording, start = _excerpt(recording, span) if is_short else (recording, 0.0)
    featurizer = MelBandEnergy(
        _BANDS, mono=True, frame_duration=max(0.02, 2 * hop), hop_duration=hop
    )
    features = featurizer.fit_transform([recording])[0, 0]
    first, last = (int((time - start) * features.frame_rate) for time in span)
    shown = features.values[first : last + 2, :, 0]
    levels = column_peaks(shown)
    top = levels.max()
    left = start + (first - 0.5) / features.frame_rate
    ax.imshow(
        levels.T,
        origin="lower",
        aspect="auto",
        cmap="magma",
        extent=(left, left + len(shown) / features.frame_rate, 0, _BANDS),
        vmin=max(top - _DYNAMIC_RANGE, np.quantile(levels, 0.05)) - 1,
        vmax=top,
    )
    centres = mel_corners(_BANDS, 0, featurizer.sample_rate_ / 2)[1:-1] / 1000
    ticks = [khz for khz in 0.5 * 2.0 ** np.arange(12) if centres[0] <= khz <= centres[-1]]
    ax.set_yticks(np.interp(ticks, centres, np.arange(_BANDS) + 0.5), [f"{t:g}" for t in ticks])
    ax.set_ylabel("Frequency (kHz)")
    for name, events in sides.items():
        _draw_boxes(ax, events, 1000 * centres, _BOX_STYLES[name])


def _excerpt(recording: PathLike | Recording, span: tuple[float, float]) -> tuple[Recording, float]:
    """Read only what is shown, and a little around it. Also return the time of its start."""
    audio = open_audio(recording)
    rate = audio.sample_rate
    first = max(0, int((span[0] - 0.1) * rate))
    last = min(audio.n_samples, int((span[1] + 0.1) * rate))
    samples = read_excerpts(audio, np.array([first]), last - first)[0]
    return Recording(samples, rate, audio.name), first / rate


def _draw_boxes(ax: Axes, events: Events, centres: np.ndarray, style: dict[str, Any]) -> None:
    rows = [
        (event.onset, event.offset, event.low_frequency or 0, event.high_frequency or np.inf)
        for event in events
        if event.low_frequency or event.high_frequency
    ]
    if rows:
        boxes = np.array(rows)
        boxes[:, 2:] = np.interp(boxes[:, 2:], centres, np.arange(_BANDS) + 0.5)
        corners = boxes[:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
        ax.add_collection(PolyCollection(list(corners), facecolor="none", **style), autolim=False)
