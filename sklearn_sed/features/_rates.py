"""Choosing one sample rate for recordings from several recorders."""

from __future__ import annotations

import warnings

import numpy as np

from .._audio import Audio
from .._utils import spelled
from ..runtime import BANDWIDTH_SLACK


def usual_rate(recordings: list[Audio]) -> int:
    """Return the rate that keeps the bands of most recordings, and of most of the audio.

    The lowest rate would let one slow file erase the upper bands of all. The highest would let one
    fast file spend the bands on frequencies that no other has.
    """
    rates, durations = np.transpose(sorted((a.sample_rate, a.duration) for a in recordings))
    by_audio = np.searchsorted(np.cumsum(durations), durations.sum() / 2)
    usual = rates[max((len(rates) - 1) // 2, by_audio)]
    return int(rates[rates >= BANDWIDTH_SLACK * usual][0])


def common_rate(recordings: list[Audio]) -> int:
    """Return :func:`usual_rate`, with a warning if it drops ultrasound."""
    rate = usual_rate(recordings)
    fastest = max(recordings, key=lambda audio: audio.sample_rate)
    if BANDWIDTH_SLACK * fastest.sample_rate > max(96_000, rate):
        warnings.warn(
            f"The usual sample rate here is {rate} Hz, so {fastest.name} loses what lies above "
            f"{rate / 2:g} Hz. To keep the ultrasound, set "
            f"{spelled('sample_rate')}={fastest.sample_rate}.",
            stacklevel=5,
        )
    return rate
