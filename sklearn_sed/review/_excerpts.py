"""Part of a recording as a spectrogram and as sound. Only that part is read."""

from __future__ import annotations

import io
import math

import numpy as np
import soundfile
import soxr

from .._audio import Audio, read_excerpts
from ..exceptions import InputError

MAX_COLUMNS, MAX_ROWS = 1000, 400
DECIBELS = 80  # from a pixel value of 0 to one of 255
MAX_PLAYED_SECONDS = 60
_MAX_VALUES = 2**23  # samples read at once, over all channels
_MAX_VIEW_VALUES = 2**27  # samples in one picture, over all channels
_PLAYBACK_RATE = 44_100


def longest_view(audio: Audio) -> float:
    """Return the seconds that one picture can show."""
    return _MAX_VIEW_VALUES / (audio.sample_rate * audio.n_channels)


def power_spectra(
    audio: Audio, start: float, stop: float, count: int, size: int, padded: int | None = None
) -> np.ndarray:
    """Return ``(count, bins)`` powers of `size` samples each, evenly spaced in time."""
    centres = (start + (np.arange(count) + 0.5) * (stop - start) / count) * audio.sample_rate
    starts = np.clip(centres.astype(int) - size // 2, 0, max(audio.n_samples - size, 0))
    length = int(starts[-1] - starts[0]) + size
    if length * audio.n_channels <= _MAX_VALUES:
        samples = _mono(audio, starts[:1], length)[0]
        frames = np.lib.stride_tricks.sliding_window_view(samples, size)[starts - starts[0]]
    else:
        parts = np.array_split(
            starts, min(1 + count * size * audio.n_channels // _MAX_VALUES, count)
        )
        frames = np.concatenate([_mono(audio, part, size) for part in parts])
    taper = np.hanning(size).astype(np.float32)
    frames = (frames - (frames @ taper / taper.sum())[:, None]) * taper  # without any DC offset
    return np.abs(np.fft.rfft(frames, padded)) ** 2


def picture(
    audio: Audio, start: float, stop: float, top: float, window: float, shape: tuple[int, int]
) -> np.ndarray:
    """Return at most `shape` bytes of decibels below the loudest, with `top` Hz in row 0.

    The windows overlap by half or more, and a pixel is the maximum of the spectra and bins that
    it covers. So a brief pulse shows however long the view is.
    """
    if stop - start > longest_view(audio) + 1e-3:
        raise InputError(f"A picture of {audio.name} shows at most {longest_view(audio):.0f} s.")
    rows, columns = shape
    # A window that resolves more bins than there are rows would only blur pulses.
    size = int(np.clip(min(window, rows / top) * audio.sample_rate, 16, 2**16))
    columns = min(columns, _MAX_VALUES // (2 * size))
    per_column = max(math.ceil((stop - start) * audio.sample_rate / columns / (size / 2)), 1)
    padded = 2 ** math.ceil(math.log2(size if per_column > 2 else max(1.5 * size, 256)))
    n_bins = max(round(top / audio.sample_rate * padded), 1) + 1
    step = max(_MAX_VALUES // (4 * per_column * padded), 1)  # columns computed at once
    times, parts = np.linspace(start, stop, columns + 1), []
    for first in range(0, columns, step):
        last = min(first + step, columns)
        count = (last - first) * per_column
        spectra = power_spectra(audio, times[first], times[last], count, size, padded)[:, :n_bins]
        parts.append(spectra.reshape(last - first, per_column, -1).max(axis=1))
    power = np.concatenate(parts)
    # A row spans the gap between two bins, so that the edges are 0 Hz and `top`.
    power = power[:, 1:] + power[:, :-1]
    if power.shape[1] > rows:
        edges = np.linspace(0, power.shape[1], rows, endpoint=False).astype(int)
        power = np.maximum.reduceat(power, edges, axis=1)
    decibels = 10 * np.log10(power.T[::-1] / (power.max() or 1) + 1e-12)
    return np.clip(255 * (1 + decibels / DECIBELS), 0, 255).astype(np.uint8)


def sound(audio: Audio, start: float, stop: float, low: float, high: float, speed: float) -> bytes:
    """Return a WAV file of one band, played at `speed` and normalized to a fixed peak."""
    rate = audio.sample_rate
    seconds = min(stop - start, MAX_PLAYED_SECONDS * speed)
    length = max(min(round(seconds * rate), _MAX_VALUES // audio.n_channels), 2)
    first = min(round(start * rate), max(audio.n_samples - 1, 0))
    samples = _mono(audio, np.array([first]), length)[0]
    samples = soxr.resample(samples - samples.mean(), rate * speed, _PLAYBACK_RATE)
    samples = np.pad(samples, (0, max(16 - len(samples), 0)))
    padded = 2 ** int(np.ceil(np.log2(len(samples))))
    original = np.fft.rfftfreq(padded, 1 / _PLAYBACK_RATE) / speed
    # Sloping edges ring less than sharp ones.
    gain = np.interp(original, [0.8 * low - 1e-9, low, high, 1.2 * high], [0, 1, 1, 0])
    samples = np.fft.irfft(np.fft.rfft(samples, padded) * gain)[: len(samples)]
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    samples *= np.minimum(from_edge / (0.003 * _PLAYBACK_RATE), 1)
    file = io.BytesIO()
    samples *= 0.5 / (np.abs(samples).max() or 1)
    soundfile.write(file, samples, _PLAYBACK_RATE, "PCM_16", format="WAV")
    return file.getvalue()


def _mono(audio: Audio, starts: np.ndarray, length: int) -> np.ndarray:
    excerpts = np.nan_to_num(read_excerpts(audio, starts, length), posinf=0, neginf=0)
    return excerpts.clip(-1e12, 1e12).mean(axis=1)
