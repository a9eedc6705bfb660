"""Noticing that raw samples have another type or channel count than the options say.

Such audio is rarely silent or invalid, so a model would run on it and simply find nothing.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...exceptions import AudioError
from .._console import note

_CHECKED_BYTES = 2**17
_LEAST_BYTES = 2**14
_USUAL_CHANNELS = (1, 2, 4, 6, 8)
_MOST_CHANNELS = 16  # with more, the count isn't checked
_N_BLOCKS, _MOST_VALUES = 8, 2**15  # that the channels are counted in
_SPECTRUM = 2048  # values in one FFT
_FLOOR = 1e-5  # of a block's power; structure below it may be a resampler's or a codec's
# Differences, in bits a sample, between how well two channel counts predict the samples.
_SAME, _CLEAR = 0.05, 0.25


class FormatCheck:
    """Looks at the first sound, and again at any that is twice as loud, since noise tells little.

    It warns at most once, and holds no audio back.
    """

    def __init__(self, dtype: str, channels: int) -> None:
        self._dtype, self._channels = dtype, channels
        self._unchecked, self._loudest, self._has_warned = bytearray(), 0.0, False

    def add(self, data: bytes) -> None:
        """Take whole samples."""
        if self._dtype == "float32" and not np.isfinite(_values(data, self._dtype)).all():
            likely = likely_dtype(data, self._dtype, self._channels)
            advice = f"Try --dtype {likely}." if likely else "Is --dtype right?"
            raise AudioError(f"Standard input has NaN or infinite samples. {advice}")
        if not self._has_warned:
            self._unchecked += data
        while len(self._unchecked) >= _CHECKED_BYTES:
            self.check_next()

    def check_next(self) -> None:
        """Check the next stretch of bytes, or what there is of it."""
        data = bytes(self._unchecked[:_CHECKED_BYTES])
        del self._unchecked[:_CHECKED_BYTES]
        if len(data) < _LEAST_BYTES or self._has_warned:
            return
        if (level := _values(data, self._dtype).std()) > 2 * self._loudest:
            self._loudest = level
            if problem := format_problem(data, self._dtype, self._channels):
                self._has_warned = True
                note(f"Warning: {problem}")


def format_problem(data: bytes, dtype: str, channels: int) -> str | None:
    """Return what is likely wrong with the options for these bytes."""
    if likely := likely_dtype(data, dtype, channels):
        return f"the samples look like {likely}, not {dtype}. Try --dtype {likely}."
    if dtype == "int16" and (coding := _unsupported_coding(data)):
        return f"the samples look {coding}, which no --dtype reads. Convert them to 16 bits, s16le."
    if count := likely_channels(_values(data, dtype), channels):
        return f"the samples look like {count} channel(s), not {channels}. Try --channels {count}."
    return None


def _values(data: bytes, dtype: str) -> np.ndarray:
    little_endian = np.dtype(dtype).newbyteorder("<")
    with np.errstate(invalid="ignore"):  # integers may read as signalling NaNs
        return np.frombuffer(data, little_endian, len(data) // little_endian.itemsize).astype(float)


def likely_dtype(data: bytes, dtype: str, channels: int) -> str | None:
    """Return the type that the bytes have, if it is clearly not `dtype`."""
    floats = _values(data, "float32")
    sizes = np.abs(floats[floats != 0])
    # Sound in integers reads as NaN, or as floats that are far too large or small.
    is_sound = ((sizes > 1e-12) & (sizes < 1e10)).mean() if len(sizes) else 1
    low, high = _values(data, "int16")[: 2 * len(floats)].reshape(-1, 2).T
    low_level, high_level = np.abs(low).mean(), np.abs(high).mean()
    # In 32-bit samples that are faint or clipped, the halves tell nothing.
    is_heard = (np.abs(high) > 1) & (np.abs(high) < 32_000)
    can_tell = is_heard.sum() > 100
    are_samples = can_tell and _are_both_sound(low[is_heard], high[is_heard])
    if dtype == "float32":
        if is_sound > 0.5:
            return None
        return "int16" if are_samples else "int32" if can_tell else "int16 or int32"
    if is_sound > 0.99 and sizes.max(initial=0) < 10 and floats.min() < 0 < floats.max():
        return "float32"
    if dtype == "int32":
        return "int16" if are_samples else None
    if low_level > 14_000 and high_level < low_level / 2:
        return "int32"
    # Low halves of zero come from 16-bit audio, but so they do if every other channel is dead.
    is_padded = np.abs(low).max() <= 1 < high.std() and (high != 0).mean() > 0.5
    return "int32" if is_padded and (channels % 2 or likely_channels(high, channels // 2)) else None


def _are_both_sound(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether the halves of 32 bits are two samples. The low half of one sample is white noise."""
    ratio = np.abs(low).mean() / np.abs(high).mean()
    if np.abs(low).mean() > 10_000 or not 1 / 30 < ratio < 3:
        return False
    is_white = abs(low[1:] @ low[:-1]) < 0.3 * (low @ low)
    return not is_white or 0.8 < ratio < 1.25


def _unsupported_coding(data: bytes) -> str | None:
    """Name a coding in which the bytes are far quieter than as int16. Misread bytes are loud."""
    signed = np.frombuffer(data, np.int8).astype(float)
    low, high = signed[::2], signed[1::2]
    levels = {
        "like unsigned 8 bits": (128 - np.abs(signed)).mean(),
        "like 24 bits": np.abs(signed[2::3]).mean(),
    }
    # Clipped audio, and 8 bits stored in 16, have small low bytes too.
    if (low != 0).mean() > 0.25 and (np.abs(high) >= 127).mean() < 0.1:
        levels["big-endian"] = np.abs(low).mean()
    coding = min(levels, key=levels.__getitem__)
    return coding if levels[coding] + 0.5 < np.abs(high).mean() / 4 else None


def likely_channels(values: np.ndarray, channels: int) -> int | None:
    """Return the number of interleaved channels, if it is clearly not `channels`."""
    if channels > _MOST_CHANNELS:
        return None
    count = channels
    while count < _MOST_CHANNELS and _peaks_at_nyquist(values[::count]):
        count *= 2
    return _count_by_prediction(values, channels) or (count if count > channels else None)


def _peaks_at_nyquist(values: np.ndarray) -> bool:
    """Whether the spectrum rises steeply at its very top, which no recorder's does.

    Two channels that are read as one put the low frequencies of their difference there.
    """
    blocks = values[: len(values) // _SPECTRUM * _SPECTRUM].reshape(-1, _SPECTRUM)
    if len(blocks) < 4:
        return False
    power = (np.abs(np.fft.rfft(blocks * np.hanning(_SPECTRUM))) ** 2).mean(axis=0)
    top, below = np.median(power[-16:]), power[-256:-64]  # the median ignores a single tone
    return bool(top > max(4 * np.percentile(below, 75), power.mean() / 30))


def _count_by_prediction(values: np.ndarray, channels: int) -> int | None:
    """Count channels by how each follows from the samples before it, in its own way.

    The count is the least number of linear predictors, taking turns, that do as well as any more.
    """
    counts, order = sorted({*_USUAL_CHANNELS, channels}), max(16, 2 * channels)
    period = math.lcm(*counts)  # so that each block begins with the same channel
    length = min(len(values), _MOST_VALUES) // _N_BLOCKS // period * period
    if length < 2 * order * max(counts):
        return None
    blocks = values[: _N_BLOCKS * length].reshape(_N_BLOCKS, length)
    blocks = blocks - blocks.mean(axis=1, keepdims=True)
    if not blocks.any(axis=1).all() or _is_periodic(blocks, channels):
        return None
    blocks /= blocks.std(axis=1, keepdims=True)
    bits = {count: _bits(blocks, count, order) for count in counts}

    def gain(worse: np.ndarray, better: np.ndarray) -> float:
        """Return what is gained in all but two blocks, however the predictors were fitted."""
        return float(np.sort(worse - better)[:, 2].min())

    best = max(bits.values(), key=lambda each: gain(bits[1], each))
    count = next(count for count in counts if gain(bits[count], best) < _SAME)
    if gain(bits[channels], bits[count]) > _CLEAR:
        return count
    if count < channels and channels % count == 0 and np.median(bits[count] - best) < _SAME:
        # Unrelated channels also fit one predictor, but then they don't help to predict each other.
        alone = _bits(blocks, channels, order, own_channel=True)
        return count if gain(alone, bits[count]) > _CLEAR else None
    return None


def _is_periodic(blocks: np.ndarray, channels: int) -> bool:
    """Whether a waveform repeats, as a buzzer's does. Its cycle could pass for channels."""
    steps = blocks[:, channels:] - blocks[:, :-channels]
    size = steps.shape[1]
    correlations = np.fft.irfft(np.abs(np.fft.rfft(steps, 2 * size)) ** 2)
    return bool(np.median(correlations[:, 32:size].max(axis=1) - 0.8 * correlations[:, 0]) > 0)


def _bits(blocks: np.ndarray, count: int, order: int, own_channel: bool = False) -> np.ndarray:
    """Return each block's prediction error in bits a sample, with a predictor for each channel.

    In the first row, the predictors are fitted to the block itself, and in the second to all the
    others. A click flatters many predictors in either way, but rarely in both.
    """
    windows = sliding_window_view(blocks, order + 1, axis=1)
    if own_channel:
        windows = windows[:, :, order % count :: count]
    n_rows, size = windows.shape[1] // count, windows.shape[2]
    rows = windows[:, : n_rows * count].reshape(len(blocks), n_rows, count, size).swapaxes(1, 2)
    rows = np.ascontiguousarray(rows)
    covariances = rows.swapaxes(2, 3) @ rows / n_rows + _FLOOR * np.eye(size)
    others = (covariances.sum(axis=0) - covariances) / (len(blocks) - 1)
    filters = np.linalg.inv([covariances, others])[..., -1]
    expected = 1 / filters[..., -1]  # each channel's error power
    filters *= expected[..., None]
    errors = np.einsum("fbci,bcij,fbcj->fbc", filters, covariances, filters)
    errors[0] *= n_rows / (n_rows - size)  # for the degrees of freedom that the fit took
    return (np.log2(expected).mean(axis=2) + np.log2((errors / expected).mean(axis=2))) / 2
