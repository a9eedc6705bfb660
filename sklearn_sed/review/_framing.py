"""Choosing the seconds, frequencies and playback speed that suit one call."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._audio import Audio
from .._core import Event
from ..exceptions import AudioError
from ._excerpts import power_spectra

# The top of the picture moves in steps, so that calls of one kind look alike.
_TOPS = [step * 10**power for power in range(7) for step in (1.2, 2, 3, 5, 8)]
_SPEEDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100)
_AUDIBLE = (100, 12_000)  # Hz, for small loudspeakers and grown-up ears


@dataclass(frozen=True)
class Frame:
    """A stretch of a recording from 0 Hz to `top`, and how to show and play it."""

    start: float
    stop: float
    top: float
    window: float  # seconds in one spectrum
    speed: float


class Band(NamedTuple):
    """Where a call most exceeds its surroundings, and its highest clear frequency, in Hz."""

    pitch: float
    reach: float


def frame_call(audio: Audio, event: Event, usual: Callable[[], list[Band]]) -> Frame:
    """Follow the call's bounds or, without them, where it and `usual` calls stand out."""
    if event.onset >= audio.duration:
        raise AudioError(
            f"{audio.name} ends at {audio.duration:.2f} s, before this detection at "
            f"{event.onset:.2f} s. Were the detections made from these recordings?"
        )
    nyquist = audio.sample_rate / 2
    low, high = event.low_frequency or 0.0, event.high_frequency or math.inf
    # A box up to the highest frequency, or one with Raven's default height, says nothing.
    if low >= nyquist or (low == 0 and (high >= nyquist or high == 22_050)):
        # The class sets a floor, so that a gust of wind can't push a faint call out of view.
        bands = [band for band in [measure_band(audio, event)] if band]
        if others := usual():
            bands.append(Band(*np.median(others, axis=0)))
        # If nothing stands out, go by what such a sample rate is chosen for.
        guess = Band(nyquist / 3 if nyquist > 50_000 else min(nyquist / 3, 3000), nyquist)
        pitch, high = np.max(bands or [guess], axis=0).tolist()
    else:
        high = min(high, nyquist)
        pitch = math.sqrt(max(low, high / 4) * high)
    speed = _speed(pitch)
    top = min([nyquist, *(top for top in _TOPS if top >= 1.5 * high)])
    length = min(max(2.5 * event.duration, 2.5 * speed), audio.duration)
    start = min(max((event.onset + event.offset - length) / 2, 0), audio.duration - length)
    # About as many spectra along the call as bins below its top.
    window = math.sqrt(max(event.duration, length / 12) * 4 / top)
    return Frame(start, start + length, top, window, speed)


def _speed(pitch: float) -> float:
    if pitch > _AUDIBLE[1]:
        return 0.25 if pitch < 20_000 else 0.1 if pitch < 90_000 else 0.05
    if pitch < _AUDIBLE[0]:
        return next((s for s in _SPEEDS if pitch * s >= 2 * _AUDIBLE[0]), _SPEEDS[-1])
    return 1


def measure_band(audio: Audio, event: Event) -> Band | None:
    """Compare a call with the audio around it. Return None if nothing stands out."""
    rate = audio.sample_rate
    length = max(min(event.offset, audio.duration) - event.onset, 64 / rate)
    size = 2 ** int(np.clip(np.log2(length * rate / 8), 5, 15))
    inside = power_spectra(audio, event.onset, event.onset + length, 32, size).mean(axis=0)
    around = max(event.onset - 3 * length, 0), min(event.onset + 4 * length, audio.duration)
    background = np.median(power_spectra(audio, *around, 96, size), axis=0)
    excess = np.where(inside > 6 * background, inside, 0)[1:]
    if not excess.any():
        return None
    frequencies = np.fft.rfftfreq(size, 1 / rate)[1:]
    return Band(frequencies[excess.argmax()], frequencies[excess > excess.max() / 1000].max())
