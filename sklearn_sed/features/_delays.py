"""Measuring how wide an unknown microphone array is."""

from __future__ import annotations

import math

import numpy as np
import torch

from .._audio import Audio, read_excerpts
from ._cores import torch_map
from ._spectra import pair_products, whiten

_SMALLEST = 2.5e-4  # seconds; covers the DCASE tetrahedron and handheld recorders
_EXCERPTS = 24
_EXCERPT_DURATION = 0.08
_SIGNIFICANCE = 7.5  # standard deviations that a peak must rise above chance


def observed_delay(*recordings: Audio) -> float:
    """Return the longest delay that direct sound clearly has between two channels, or 0."""
    # Even one recording goes to our threads. Torch's own would keep spinning afterwards, and take
    # cores from the features that are computed next.
    return max(torch_map()(_longest_delay, recordings))


def _longest_delay(audio: Audio) -> float:
    length = 1 << (round(_EXCERPT_DURATION * audio.sample_rate) - 1).bit_length()
    count = min(_EXCERPTS, 1 + 2 * audio.n_samples // length)
    starts = np.linspace(0, max(0, audio.n_samples - length), count).astype(int)
    excerpts = torch.from_numpy(read_excerpts(audio, starts, length)).transpose(0, 1)
    window = torch.hann_window(length, dtype=torch.float32)
    correlation = torch.fft.irfft(pair_products(whiten(torch.fft.rfft(excerpts * window)))).numpy()
    lags = correlation.argmax(axis=-1)
    is_clear = correlation.max(axis=-1) * math.sqrt(length) > _SIGNIFICANCE
    is_clear &= np.minimum(lags, length - lags) < length // 4
    # Direct sound has a clear peak in every pair, and its delays add up around each triangle
    # of microphones. Echoes and periodic sounds seldom do both.
    signed = (lags + length // 2) % length - length // 2
    first, second = np.triu_indices(audio.n_channels, 1)
    arrival = np.vstack([np.zeros(count, int), signed[: audio.n_channels - 1]])
    adds_up = np.abs(arrival[second] - arrival[first] - signed) <= 2
    direct = (is_clear & adds_up).all(axis=0)
    delays = np.sort(np.abs(signed[:, direct]).max(axis=0))
    # A delay counts once a second excerpt confirms it.
    return float(delays[-2]) / audio.sample_rate if len(delays) > 1 else 0.0


def covering_delay(observed: float) -> float:
    """Round up to half octaves, so that the folds of one data set share cached features."""
    return _SMALLEST * 2 ** (math.ceil(2 * math.log2(max(1.1 * observed / _SMALLEST, 1))) / 2)
