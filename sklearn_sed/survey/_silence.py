"""Finding the audio that a dead or unplugged microphone left: a flat line."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from .._audio import Audio, Reader, read_excerpts
from .._core import Event
from ..exceptions import AudioError
from ._metadata import read_metadata

Span = tuple[float, float]

_FLICKER = 2 / 2**15  # the last bit of 16, up and down
_MIN_SECONDS = 30  # shorter flat stretches are dropouts, or a noise gate at work
_MAX_PROBES = 9
_OVERHANG = 0.01  # seconds
_MIN_SAMPLES = 10  # fewer could be flat by chance


def is_flat(samples: np.ndarray) -> bool:
    """Whether every channel of ``(channels, n)`` floats stays at one value, give or take a bit."""
    low, high = samples.min(axis=1, keepdims=True), samples.max(axis=1, keepdims=True)
    if not (high - low <= _FLICKER).all():
        return False
    # Very quiet sound in 24 bits or floats is as small, but takes many values.
    return bool(((samples == low) | (samples == high) | (samples == (low + high) / 2)).all())


def dead_spans(audio: Audio) -> list[Span]:
    """Return the flat stretches, in seconds: the whole recording, or those of 30 s or more.

    The recording is read through only if one of a few evenly spaced excerpts is flat.
    """
    if audio.n_samples < _MIN_SAMPLES:
        return []
    length = min(audio.n_samples, max(_MIN_SAMPLES, audio.sample_rate // 4))
    count = min(_MAX_PROBES, 1 + math.floor(audio.duration / _MIN_SECONDS))
    try:
        starts = np.linspace(0, audio.n_samples - length, count).astype(int)
        if not any(map(is_flat, read_excerpts(audio, starts, length))):
            return []
        if isinstance(audio.source, str) and read_metadata(audio.source).is_triggered:
            return []
        runs = _flat_runs(audio)
    except AudioError:  # detection reports damaged audio
        return []
    shortest = min(audio.n_samples, _MIN_SECONDS * audio.sample_rate)
    rate = audio.sample_rate
    return [(start / rate, stop / rate) for start, stop in runs if stop - start >= shortest]


def lies_within(event: Event, span: Span) -> bool:
    """Allow for an offset that was rounded up."""
    return span[0] <= event.onset < span[1] and event.offset <= span[1] + _OVERHANG


def live_spans(duration: float, dead: Iterable[Span]) -> list[Span]:
    """Return what is left of a recording without its dead spans."""
    edges = [0.0, *(edge for span in dead for edge in span), duration]
    return [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]


def _flat_runs(audio: Audio) -> list[list[int]]:
    """Return the first and last sample of each run of flat seconds."""
    step = audio.sample_rate * math.ceil(_MIN_SAMPLES / audio.sample_rate)
    runs: list[list[int]] = []
    position = 0
    for block in Reader(audio, audio.sample_rate, mono=False):
        for part in np.split(block, range(step - position % step, block.shape[1], step), axis=1):
            start, position = position, position + part.shape[1]
            if is_flat(part):
                if not runs or runs[-1][1] < start:
                    runs.append([start, start])
                runs[-1][1] = position
    return runs
