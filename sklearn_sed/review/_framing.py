"""Choosing the time range, frequency range and playback speed for one call."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._audio import Audio
from .._core import Event
from ..exceptions import AudioError
from ._excerpts import longest_view, power_spectra

# The top of the picture moves in steps, so that calls of one kind look alike.
_TOPS = [step * 10**power for power in range(7) for step in (1.2, 2, 3, 5, 8)]
_SPEEDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100)
_AUDIBLE = (100, 12_000)  # Hz that most adults hear from small loudspeakers
_RAVEN_DEFAULT_TOP = 22_050


@dataclass(frozen=True)
class View:
    """The part of a recording to show, from 0 Hz to `top`, and how to draw and play it."""

    start: float
    stop: float
    top: float
    window: float  # seconds in one spectrum
    speed: float


class Band(NamedTuple):
    """A call's strongest frequency and its highest one, in Hz."""

    peak: float
    highest: float


def choose_view(audio: Audio, event: Event, class_bands: list[Band]) -> View:
    """Fit a view to a call. `class_bands` are the bands of good examples of its class."""
    if event.onset >= audio.duration:
        raise AudioError(
            f"{audio.name} ends at {audio.duration:.2f} s, before this detection at "
            f"{event.onset:.2f} s. Were the detections made from these recordings?"
        )
    band = _band_to_show(audio, event, class_bands)
    speed = _speed(band.peak)
    top = min([audio.sample_rate / 2, *(top for top in _TOPS if top >= 1.5 * band.highest)])
    length = min(max(2.5 * event.duration, 2.5 * speed), audio.duration, longest_view(audio))
    start = min((event.onset + event.offset - length) / 2, event.onset - length / 20)
    start = min(max(start, 0), audio.duration - length)
    # This window gives about as many spectra along the call as frequency bins below the top.
    window = math.sqrt(max(event.duration, length / 12) * 4 / top)
    return View(start, start + length, top, window, speed)


def measure_band(audio: Audio, event: Event) -> Band | None:
    """Return the band in which a call exceeds the background, or None if there is none."""
    return _measure(audio, event)[0]


def _band_to_show(audio: Audio, event: Event, class_bands: list[Band]) -> Band:
    """Follow the event's frequency bounds only if the audio confirms them: they may be wrong."""
    nyquist = audio.sample_rate / 2
    usual = Band(*np.median(class_bands, axis=0)) if class_bands else None
    measured, is_in_bounds = _measure(audio, event)
    # Bounds below the class's usual frequency may hold only wind or ship noise.
    if measured and is_in_bounds and not (usual and usual.peak > measured.highest):
        return measured
    if measured is None:  # the times may be wrong too, so look on both sides
        onset, offset = max(event.onset - event.duration, 0), event.offset + event.duration
        measured = measure_band(audio, replace(event, onset=onset, offset=offset))
    # The class's usual band is a lower limit, so that wind can't push a faint call out of view.
    bands = [band for band in (measured, usual) if band]
    bounds = _bounds(event, nyquist)
    if bands:
        peak, highest = np.max(bands, axis=0).tolist()
        return Band(peak, max(highest, bounds[1] if bounds else 0))
    if bounds and _speed(_centre(*bounds)) != 1:
        return Band(_centre(*bounds), bounds[1])
    # Nothing stands out, so show everything. Very high sample rates are used for ultrasound.
    return Band(nyquist / 3 if nyquist > 50_000 and not bounds else min(nyquist / 3, 3000), nyquist)


def _measure(audio: Audio, event: Event) -> tuple[Band | None, bool]:
    """Return the call's band, and whether the event's frequency bounds hold the call."""
    frequencies, power = _power_above_background(audio, event)
    if not power.any():
        return None, False
    highest = frequencies[power > power.max() / 1000].max()  # within 30 dB of the peak
    if bounds := _bounds(event, audio.sample_rate / 2):
        (low, high), step = bounds, frequencies[0]
        inside = power[(low - step <= frequencies) & (frequencies <= high + step)]
        if inside.max(initial=0) >= power.max() / 4:
            # The box may cut off the top of the call. Much higher sounds are other sources.
            return Band(_centre(low, high), max(high, min(highest, 4 * high))), True
    return Band(frequencies[power.argmax()], highest), False


def _power_above_background(audio: Audio, event: Event) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies, and the event's mean power, which is 0 where it doesn't stand out."""
    rate = audio.sample_rate
    length = max(min(event.offset, audio.duration) - event.onset, 64 / rate)
    size = 2 ** int(np.clip(np.log2(length * rate / 8), 5, 15))
    inside = power_spectra(audio, event.onset, event.onset + length, 32, size).mean(axis=0)
    around = max(event.onset - 3 * length, 0), min(event.onset + 4 * length, audio.duration)
    background = np.median(power_spectra(audio, *around, 96, size), axis=0)
    return np.fft.rfftfreq(size, 1 / rate)[1:], np.where(inside > 6 * background, inside, 0)[1:]


def _bounds(event: Event, nyquist: float) -> tuple[float, float] | None:
    """Return the event's frequency bounds, unless they span the recording or lie above it."""
    low, high = event.low_frequency or 0.0, event.high_frequency or math.inf
    if low >= nyquist or (low == 0 and (high >= nyquist or high == _RAVEN_DEFAULT_TOP)):
        return None
    return low, min(high, nyquist)


def _centre(low: float, high: float) -> float:
    return math.sqrt(max(low, high / 4) * high)


def _speed(frequency: float) -> float:
    if frequency > _AUDIBLE[1]:
        return 0.25 if frequency < 20_000 else 0.1 if frequency < 90_000 else 0.05
    if frequency < _AUDIBLE[0]:
        return next((s for s in _SPEEDS if frequency * s >= 2 * _AUDIBLE[0]), _SPEEDS[-1])
    return 1
