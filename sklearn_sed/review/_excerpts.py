"""A stretch of a recording as a picture and as sound. Only that stretch is read."""

from __future__ import annotations

import io

import numpy as np
import soundfile
import soxr

from .._audio import Audio, read_excerpts

COLUMNS, MAX_ROWS = 1000, 400
DECIBELS = 80  # from a pixel value of 0 to one of 255
MAX_PLAYED_SECONDS = 60
_MAX_VALUES = 2**23  # samples read at once, over all channels
_PLAYBACK_RATE = 44_100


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


def picture(audio: Audio, start: float, stop: float, top: float, window: float) -> np.ndarray:
    """Return ``(rows, columns)`` bytes of decibels below the loudest, with `top` Hz in row 0."""
    size = int(np.clip(window * audio.sample_rate, 16, 2**16))
    padded = max(2 ** int(np.ceil(np.log2(1.5 * size))), 256)
    count = min(COLUMNS, _MAX_VALUES // padded)
    power = power_spectra(audio, start, stop, count, size, padded)
    power = power[:, : max(round(top / audio.sample_rate * padded), 1) + 1]
    # A row spans the gap between two bins, so that the edges are 0 Hz and `top`.
    power = power[:, 1:] + power[:, :-1]
    if power.shape[1] > MAX_ROWS:
        edges = np.linspace(0, power.shape[1], MAX_ROWS, endpoint=False).astype(int)
        power = np.maximum.reduceat(power, edges, axis=1)
    decibels = 10 * np.log10(power.T[::-1] / (power.max() or 1) + 1e-12)
    return np.clip(255 * (1 + decibels / DECIBELS), 0, 255).astype(np.uint8)


def sound(audio: Audio, start: float, stop: float, low: float, high: float, speed: float) -> bytes:
    """Return a WAV file of one band, at another speed and an even loudness."""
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
