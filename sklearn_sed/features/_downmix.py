"""Weights for merging channels, which leave out a channel that only hisses.

A failed microphone can hiss so loudly that a plain mean of powers buries the other channels. A
channel is left out while all of these hold:

- It is steady: nothing in it has stood out from its mean spectrum. So no event is ever dropped.
- It is clearly louder than another channel, which is neither dead nor a copy of it.
- That channel has had events, or the loud one is white noise.

Only ratios of powers count, so gain doesn't matter. Every test is a ramp and not a threshold, so
that rounding can't flip it between blocks, streams and ONNX files.
"""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

_MEAN_FRAMES = 50  # a frame is compared with the mean spectrum of this many
_HOLD_FRAMES = 150  # a channel counts as active for this many after an event
MEMORY_FRAMES = _MEAN_FRAMES + _HOLD_FRAMES
START_FRAMES = 10  # the first frames share one mean, since fewer would be too noisy
_FLOOR = 1e-14
# Each ramp goes from false at its first value to true at its second.
_EVENT = (14.0, 20.0)  # minus the log of the probability that noise gives such a peak
_LOUDER = (4.0, 8.0)  # dB
_DEAD = (40.0, 44.0)  # dB by which white noise lies under the loud channel
_COLOURED = (1.7, 2.2)  # dB by which the bands differ from their mean
_MORE_COLOURED = (0.5, 0.8)  # the same, less that of the other channel
_DISTINCT = (0.05, 0.25)  # variance of the difference between two channels, in dB squared


def independent_bins(corners: np.ndarray, frame_duration: float) -> torch.Tensor:
    """Return about how many independent values each triangular band of a Hann frame averages.

    The cap keeps a drift of a few dB from counting as an event.
    """
    counts = 0.39 * (corners[2:] - corners[:-2]) * frame_duration
    return torch.from_numpy(counts.clip(1, 16).astype(np.float32))


def frame_weights(power: torch.Tensor, bins: torch.Tensor) -> torch.Tensor:
    """Return ``(channels, frames)`` weights from ``(channels, frames, bands)`` of power density.

    A frame's weights sum to 1, and depend on at most `MEMORY_FRAMES` earlier frames.
    """
    return _next_weights(power, bins, None)[0]


def carried_weights(
    power: torch.Tensor, bins: torch.Tensor, earlier: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return `frame_weights` for a stream's next frames, and the `earlier` for those after them.

    That is ``(channels, frames, bands + 2)``: the latest frames' levels and `_events`. With the
    first frames, which are at least `START_FRAMES` or all, it has none.
    """
    weights, levels, events = _next_weights(power, bins, earlier)
    latest = torch.cat([earlier, torch.cat([levels, events.permute(1, 2, 0)], dim=2)], dim=1)
    return weights, latest[:, -_HOLD_FRAMES:]


def _next_weights(
    power: torch.Tensor, bins: torch.Tensor, earlier: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return the frames' weights, levels and `_events`."""
    count = power.shape[1]
    levels = 10 * power.clamp(min=_FLOOR).log10()
    known = levels if earlier is None else torch.cat([earlier[:, -_MEAN_FRAMES:, :-2], levels], 1)
    spectra = _running_mean(known, count)
    held = events = _events(levels - spectra, bins)
    if earlier is not None:
        held = torch.cat([earlier[:, :, -2:].permute(2, 0, 1), events], dim=2)
    held = functional.pad(held, (_HOLD_FRAMES - 1, 0))[:, :, held.shape[2] - count :]
    active = functional.max_pool1d(held, _HOLD_FRAMES, 1).transpose(1, 2)
    weights = _weights(spectra.transpose(0, 1), levels.transpose(0, 1), active[0], active[1])
    return weights.transpose(0, 1), levels, events


def window_weights(power: torch.Tensor, bins: torch.Tensor) -> torch.Tensor:
    """Return ``(windows, channels)`` weights from ``(windows, channels, frames, bands)``."""
    levels = 10 * power.clamp(min=_FLOOR).log10()
    spectra = levels.mean(dim=2)
    active = _events(levels - spectra[:, :, None], bins).amax(dim=3)
    return _weights(spectra, levels.flatten(2), active[0], active[1])


def _weights(
    spectra: torch.Tensor, levels: torch.Tensor, active: torch.Tensor, tonal: torch.Tensor
) -> torch.Tensor:
    """Weigh ``(n, channels)`` by their mean spectra, their present levels and their `_events`.

    In the matrices of pairs, a row is the suspect channel and a column is the other.
    """
    level = spectra.mean(dim=2)
    gap = level[:, :, None] - level[:, None]
    lower = spectra[:, :, : max(1, 3 * int(spectra.shape[2]) // 4)]  # codecs empty the top bands
    colour = (lower - lower.mean(dim=2, keepdim=True)).abs().mean(dim=2)
    white = 1 - _ramp(colour, _COLOURED)
    as_white = 1 - _ramp(colour[:, :, None] - colour[:, None], _MORE_COLOURED)
    alive = 1 - (white * (1 - tonal))[:, None] * _ramp(gap, _DEAD)
    distinct = _ramp(_difference_variances(levels), _DISTINCT)
    worse = torch.maximum(active[:, None], white[:, :, None] * as_white)
    hiss = (1 - active) * (_ramp(gap, _LOUDER) * alive * distinct * worse).amax(dim=2)
    weights = (1 - hiss) ** 4  # steep, since the hiss may have a thousand times the power
    return weights / weights.sum(dim=1, keepdim=True)


def _events(rises: torch.Tensor, bins: torch.Tensor) -> torch.Tensor:
    """Stack, for each frame, whether it has any event, and whether it has a tonal one.

    `rises` are the bands' dB above their mean levels. The clicks of a dead input raise all bands
    alike, so they are not tonal.
    """
    # In noise, a band's power is a gamma variable, whose mean log lies under the log of its mean.
    ratios = (rises.clamp(max=100) * 0.2303 - 0.55 / bins).exp()
    tonal = ratios / ratios.mean(dim=-1, keepdim=True).clamp(min=1)
    both = torch.stack([ratios, tonal]).clamp(min=1)
    return _ramp((bins * (both - 1 - both.log())).amax(dim=-1), _EVENT)


def _running_mean(values: torch.Tensor, count: int) -> torch.Tensor:
    """Average ``(channels, frames, bands)`` over the last frames, or as many as there are.

    Only the means of the last `count` frames are returned.
    """
    total = values.shape[1]
    padded = functional.pad(values, (0, 0, _MEAN_FRAMES - 1, 0))[:, total - count :]
    # As an image whose channels are the bands, and last in memory, its pooling is vectorized.
    image = padded[:, None].permute(0, 3, 1, 2)
    means = functional.avg_pool2d(image, (1, _MEAN_FRAMES), 1)[:, :, 0].transpose(1, 2)
    last = torch.arange(total - count, total).clamp(min=START_FRAMES - 1).clamp(max=total - 1)
    counts = (last + 1).clamp(max=_MEAN_FRAMES).float()
    return means.index_select(1, last - (total - count)) * (_MEAN_FRAMES / counts)[:, None]


def _difference_variances(levels: torch.Tensor) -> torch.Tensor:
    """Return, from ``(n, channels, values)``, the variance of each pair's difference."""
    centred = levels - levels.mean(dim=1, keepdim=True)
    centred = centred - centred.mean(dim=2, keepdim=True)
    variances = (centred * centred).mean(dim=2)
    covariances = centred @ centred.transpose(1, 2) / int(levels.shape[2])
    return variances[:, :, None] + variances[:, None] - 2 * covariances


def _ramp(values: torch.Tensor, ends: tuple[float, float]) -> torch.Tensor:
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)
