"""Synthetic sounds. Neighbouring classes overlap in pitch, and no two events are the same."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

Rng = np.random.Generator


def _tone(pitch: np.ndarray, rate: int, harmonics: int) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    audible = [k for k in range(1, harmonics + 1) if k * pitch.max() < rate / 2] or [1]
    return np.sum([np.sin(k * phase) / k for k in audible], axis=0)


def _noise(rng: Rng, size: int, rate: int, centre: float, octaves: float) -> np.ndarray:
    distance = np.log2((np.fft.rfftfreq(size, 1 / rate) + 1) / centre) / octaves
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) / (1 + distance**4), size)
    return noise / noise.std()


def _alarm(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    is_high = np.sin(2 * np.pi * rng.uniform(2, 5) * time) > 0
    return _tone(rng.uniform(600, 1100) * (1 + 0.25 * is_high), rate, 5)


def _bird(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    cycle = time * rng.uniform(5, 10) % 1
    pitch = min(rng.uniform(1800, 3200), rate / 3.2) * (1 + 0.5 * cycle)
    return _tone(pitch, rate, 2) * np.sin(np.pi * cycle)


def _engine(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    pitch = rng.uniform(70, 140) * (1 + 0.05 * np.sin(rng.uniform(1, 4) * time))
    return _tone(pitch, rate, 14) + 0.4 * _noise(rng, len(time), rate, 400, 1.2)


def _hiss(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    return _noise(rng, len(time), rate, rng.uniform(2500, 5000), 0.7)


def _knock(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    decay = np.exp(-5 * (time * rng.uniform(5, 9) % 1))
    return _noise(rng, len(time), rate, rng.uniform(400, 1200), 1.0) * decay


def _voice(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    pitch = rng.uniform(150, 330) * (1 + 0.15 * np.sin(rng.uniform(4, 9) * time))
    return _tone(pitch, rate, 16) * (1.2 + np.sin(2 * np.pi * rng.uniform(3, 5) * time))


def _bell(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    partials = rng.uniform(500, 900) * np.array([1, 2.4, 2.9, 4.2])
    return np.sin(2 * np.pi * np.outer(time, partials)).sum(axis=1) * np.exp(-1.5 * time)


def _siren(rng: Rng, time: np.ndarray, rate: int) -> np.ndarray:
    return _tone(rng.uniform(700, 1200) * 1.4 ** np.sin(rng.uniform(3, 7) * time), rate, 4)


# Each class's generator, and the range of its durations in seconds.
SOUNDS: dict[str, tuple[Callable[[Rng, np.ndarray, int], np.ndarray], float, float]] = {
    "alarm": (_alarm, 0.8, 2.0),
    "bird": (_bird, 0.5, 1.2),
    "engine": (_engine, 1.5, 3.0),
    "hiss": (_hiss, 0.6, 2.0),
    "knock": (_knock, 0.5, 1.2),
    "voice": (_voice, 0.8, 2.0),
    "bell": (_bell, 0.8, 1.5),
    "siren": (_siren, 1.2, 2.5),
}


def synthesize(label: str, rng: Rng, rate: int) -> np.ndarray:
    generate, shortest, longest = SOUNDS[label]
    time = np.arange(round(rng.uniform(shortest, longest) * rate)) / rate
    sound = generate(rng, time, rate)
    # A little noise gives pure tones enough bandwidth to be located.
    sound = sound / sound.std() + 0.1 * rng.standard_normal(len(time))
    return sound * np.minimum(1, np.minimum(time, time[-1] - time) / 0.01)


def background(rng: Rng, channels: int, size: int, rate: int) -> np.ndarray:
    """Return noise of unit power, with a random spectral slope."""
    slope = (np.fft.rfftfreq(size, 1 / rate) + 100) ** -rng.uniform(0.25, 0.6)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal((channels, size))) * slope, size)
    return noise / noise.std()
