"""Synthetic negatives, made from ``(crops, channels, frames, bands)`` levels in dB."""

from __future__ import annotations

from functools import cache

import numpy as np

MIN_SHIFT, MAX_SHIFT = 0.11, 0.24  # of the bands; about half an octave to an octave and a half
TONE_DB = (3.0, 35.0)  # above the band's usual level
HELD_SHARE = 0.7


def shift_far(levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move all that stands out from the background to a pitch at which it is another sound.

    Half of the crops are also played backwards.
    """
    count, bands = len(levels), np.arange(levels.shape[3])
    background = _usual(levels) @ _smoothing_matrix(len(bands))
    shifts = rng.uniform(MIN_SHIFT, MAX_SHIFT, count) * rng.choice([-1, 1], count) * len(bands)
    sources = (bands - np.ceil(np.abs(shifts))[:, None] * np.sign(shifts)[:, None]).astype(int)
    moved = np.take_along_axis(levels - background, sources[:, None, None] % len(bands), axis=3)
    is_reversed = rng.random(count) < 0.5
    moved[is_reversed] = moved[is_reversed, :, ::-1]
    return background + moved


@cache
def _smoothing_matrix(n_bands: int) -> np.ndarray:
    """Return the projection of a spectrum onto its first few cosines."""
    orders = range(min(6, n_bands // 3 + 1))
    cosines = np.cos(np.pi * np.outer(np.arange(n_bands) + 0.5, orders) / n_bands)
    return (cosines @ np.linalg.pinv(cosines)).astype(np.float32)


def add_steady_tones(
    levels: np.ndarray, centres: np.ndarray, is_active: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Add a sound that lasts throughout each crop. `centres` are the bands' frequencies.

    It is mostly one of the crop's active frames, held: the call's spectrum without its course in
    time. Otherwise it is a whine or a hum.
    """
    power, n_frames = 10 ** (levels / 10), levels.shape[2]
    for crop, usual, active in zip(power, 10 ** (_usual(levels) / 10), is_active, strict=True):
        if active.any() and rng.random() < HELD_SHARE:
            frame = crop[:, [rng.choice(np.flatnonzero(active))]]
            spectrum = np.where(frame > 4 * usual, frame, 0) * 10 ** rng.uniform(-0.5, 0.5)
            crop[:, active] = usual * rng.uniform(0.5, 1.5, crop[:, active].shape)
        else:
            spectrum = _tone(centres, usual.mean(axis=(0, 1)), rng)
        crop += spectrum * 10 ** (rng.uniform(0, 0.1) * rng.standard_normal((n_frames, 1)))
    return 10 * np.log10(power)


def plain_noise(like: np.ndarray, corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return noise between blue and brown for part of one crop, as from a muted recorder."""
    slope = rng.uniform(-12, 12) * np.log10(corners[1:-1] / np.median(corners))
    spread = np.minimum(5, 3 * np.sqrt(np.diff(corners).min() / np.diff(corners)[1:]))
    level = (like.mean() if like.size else 0) - rng.uniform(0, 30)
    return level + slope + spread * rng.standard_normal(like.shape)


def _tone(centres: np.ndarray, usual: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the power in each band of a random tone, perhaps with harmonics."""
    bands, band = np.arange(len(centres)), rng.uniform(0, len(centres) - 1)
    harmonics = np.arange(1, 1 + rng.choice([1, 3, 10]))
    places = np.interp(harmonics * np.interp(band, bands, centres), centres, bands, right=np.inf)
    peaks = np.exp(-0.5 * ((bands - places[:, None]) / rng.uniform(0.3, 0.8)) ** 2)
    level = np.interp(band, bands, usual) * 10 ** (rng.uniform(*TONE_DB) / 10)
    return level * harmonics ** -rng.uniform(0.5, 3) @ peaks


def _usual(levels: np.ndarray) -> np.ndarray:
    """Return each band's median over some of the frames, as a single frame."""
    some = np.sort(levels[:, :, :: 1 + levels.shape[2] // 16], axis=2)
    return some[:, :, [some.shape[2] // 2]]
