"""The rules by which `AdaptiveBands` chooses a rate, bands and frames for the labelled classes."""

from __future__ import annotations

import math
from collections.abc import Callable

from .._audio import Audio
from ._rates import usual_rate
from ._salience import Salience

DEFAULT_FRAME, DEFAULT_HOP = 0.04, 0.02  # seconds
AUDIBLE = (100.0, 16_000.0)  # Hz
# The bands reach this factor beyond the classes, since similar sounds may differ from them there.
_MARGIN, _LOW_SOUND_MARGIN = 4, 3
_LOW_SOUND = 330.0  # Hz; a low sound lies wholly below it
_FEWEST_PERIODS = 5  # of the lowest class in a frame, or its pitch isn't resolved
# A frame for long, low sounds has this many periods, if the shortest class still spans this many.
_LONG_FRAME_PERIODS, _LONG_FRAMES_PER_EVENT = 28, 7


def deciding_classes(classes: list[Salience]) -> list[Salience]:
    """Return the classes that have a say, so that a few odd labels can't decide for all.

    A class is rare if it has under five labels, and another has three times as many. Its duration
    is ignored, and its band counts only if three or four labels agree on one.
    """
    most = max((one.n_labels for one in classes), default=0)
    deciding = []
    for one in classes:
        if one.n_labels >= 5 or 3 * one.n_labels > most:
            deciding.append(one)
        elif one.n_labels >= 3 and one.has_band:
            deciding.append(one._replace(duration=0.0))
    return deciding


def choose_fmax(classes: list[Salience]) -> float:
    """Return the top of the bands; infinite if no class limits it."""
    highest = max((one.high for one in classes), default=math.inf)
    if _are_low(classes):
        return _to_half_octaves(_LOW_SOUND_MARGIN * highest, round)
    return _to_half_octaves(_MARGIN * highest, math.ceil)


def choose_fmin(classes: list[Salience], fmax: float) -> float:
    lowest = min(fmax / 2, min((one.low for one in classes), default=0.0))
    if _are_low(classes):
        return _to_half_octaves(lowest / _LOW_SOUND_MARGIN, math.floor)
    # Cutting less than a thirtieth of the range would save only a band or two.
    return _to_half_octaves(lowest / _MARGIN, math.floor) if lowest / _MARGIN > fmax / 30 else 0.0


def choose_rate(recordings: list[Audio], classes: list[Salience], fmax: float) -> int:
    """Return the usual rate; a higher one if a class needs it, or a lower one if `fmax` allows."""
    rate = usual_rate(recordings)
    if needed := max((2 * one.peak for one in classes if 2 * one.peak > rate), default=0):
        rates = sorted(audio.sample_rate for audio in recordings)
        rate = next((higher for higher in rates if higher > needed), rates[-1])
    return math.ceil(2.5 * fmax / 50) * 50 if 5 * fmax <= rate else rate


def choose_frames(classes: list[Salience]) -> tuple[float, float]:
    """Return the length and spacing of frames, in seconds."""
    # Point labels have no duration.
    shortest = min((one.duration for one in classes if one.duration > 0), default=math.inf)
    if shortest < 1.5 * DEFAULT_HOP:
        hop = _to_half_octaves(shortest / 4, round)
        return 2 * hop, hop
    if not classes or any(one.high >= 10 * AUDIBLE[0] for one in classes):
        return DEFAULT_FRAME, DEFAULT_HOP
    peaks = [one.peak for one in classes]
    frame = min(_FEWEST_PERIODS / min(peaks), shortest / 2)
    if _are_low(classes) and shortest < math.inf:
        # Longer frames resolve a low tone from the noise beside it.
        frame = max(frame, min(_LONG_FRAME_PERIODS / max(peaks), shortest / _LONG_FRAMES_PER_EVENT))
    if frame < 2 * DEFAULT_FRAME:
        return DEFAULT_FRAME, DEFAULT_HOP
    frame = _to_half_octaves(frame, round)
    return frame, max(DEFAULT_HOP, frame / 8)


def _are_low(classes: list[Salience]) -> bool:
    return bool(classes) and all(one.high < _LOW_SOUND for one in classes)


def _to_half_octaves(value: float, rounding: Callable[[float], int]) -> float:
    """Round coarsely, so that the folds of one data set share cached features."""
    return value if math.isinf(value) else 1000 * 2 ** (rounding(2 * math.log2(value / 1000)) / 2)
