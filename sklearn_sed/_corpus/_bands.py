"""Which frequency bands each class's sounds fill, measured against the audio around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .._core import Event, Supervision
from ._layout import FrameReader

if TYPE_CHECKING:
    from ._corpus import Corpus

_MOST_EXAMPLES = 60
_MOST_FRAMES = 100
_CLEAR_DB = 3.0  # an example that rises by less in every band says nothing
_STEADY_DB = 1.0  # the same for a median over many frames
_MARGIN = 0.04  # of the bands, on either side of a class's range
# The shares of its peak at which a class's mean rise begins and ends. Rumble raises the first.
_PROFILE_SHARES = (0.4, 0.25)


@dataclass(frozen=True)
class ClassBands:
    """`profile` has the class's mean rise in each band, scaled to a peak of 1 for each event.

    Its events lie between `low` and `high` Hz, and can be told from audio that ends at `needed`.
    With too few clear events, the range takes in everything, and the profile is flat.
    """

    profile: np.ndarray
    low: float
    high: float
    needed: float

    def self_similarity(self, shift: float) -> float:
        """Return, from 0 to 1, the profile's likeness to itself, moved by a share of the bands."""
        bands, profile = max(1, round(shift * len(self.profile))), self.profile
        return float(profile[bands:] @ profile[:-bands] / (profile @ profile))


def class_bands(corpus: Corpus, column: int) -> ClassBands:
    edges = corpus.layout.band_edges
    found = [(_rise(*example, column), example[-1]) for example in examples(corpus, column)]
    clear = [(rise / rise.max(), event) for rise, event in found if rise.max() > _CLEAR_DB]
    everything = ClassBands(np.ones(len(edges) - 1), edges[0], edges[-1], edges[-1])
    if len(clear) <= len(found) / 4:
        rise = _rise_over_other_recordings(corpus, column)
        # Some of that is its sites' background, so keep every band that may be the class.
        bands = np.flatnonzero(rise > max(rise.max() / 2, _STEADY_DB))
        return replace(everything, needed=float(edges[bands[-1] + 1])) if len(bands) else everything
    rises = np.array([rise for rise, _ in clear])
    # An event's middle band halves its rise. Squaring lets the strong bands outweigh the noise.
    middles = ((rises**2).cumsum(axis=1) < (rises**2).sum(axis=1, keepdims=True) / 2).sum(axis=1)
    needed = edges[1 + int(np.quantile(middles, 0.5))]
    timed = [(np.flatnonzero(rise > 0.5), event) for rise, event in clear if event]
    if len(timed) < 3:  # what stands out in a tagged recording may be another sound
        return ClassBands(everything.profile, edges[0], edges[-1], needed)
    # One faint event's rise is partly noise, which averages out over the class.
    mean = np.convolve(rises.mean(axis=0), [1, 1, 1], "same")
    first, last = (np.flatnonzero(mean >= share * mean.max()) for share in _PROFILE_SHARES)
    timed = [(bands.clip(first[0], last[-1]), event) for bands, event in timed]
    margin = round(_MARGIN * len(edges))
    lows = [e.low_frequency or edges[max(0, bands[0] - margin)] for bands, e in timed]
    highs = [e.high_frequency or edges[: bands[-1] + margin + 2][-1] for bands, e in timed]
    low, high = np.quantile(lows, 0.15, method="lower"), np.quantile(highs, 0.85, method="higher")
    return ClassBands(rises.mean(axis=0) ** 2, float(low), float(high), float(needed))


def _rise_over_other_recordings(corpus: Corpus, column: int) -> np.ndarray:
    """Return the dB by which a steady class's spectrum stands out from recordings without it."""
    label = corpus.classes[column]
    pairs = zip(corpus.readers, corpus.targets, strict=True)
    others = [reader for reader, events in pairs if label not in events.labels]
    kinds = (
        [reader.band_levels(frames) for reader, _, frames, _ in examples(corpus, column)],
        [reader.sampled_levels() for reader in others[:: 1 + len(others) // _MOST_EXAMPLES]],
    )
    spectra = [[np.median(levels, axis=0) for levels in kind if len(levels)] for kind in kinds]
    if not all(spectra):
        return np.zeros(1)
    with_class, without = (np.median([s - s.mean() for s in kind], axis=0) for kind in spectra)
    return (with_class - without - np.median(with_class - without)).clip(0)


def examples(
    corpus: Corpus, column: int
) -> Iterator[tuple[FrameReader, Supervision, np.ndarray, Event | None]]:
    """Yield frames of some of a class's events, and of the recordings that it is a tag of."""
    label, rate = corpus.classes[column], corpus.layout.frame_rate
    found: list[tuple[int, Event | None]] = []
    for index, events in enumerate(corpus.targets):
        found += [(index, event) for event in events if event.label == label]
        found += [(index, None)] * (label in events.untimed)
    for index, event in found[:: -(-len(found) // _MOST_EXAMPLES) or 1]:
        reader = corpus.readers[index]
        start, stop = (event.onset * rate, event.offset * rate) if event else (0, reader.length)
        frames = np.linspace(start, stop, min(_MOST_FRAMES, int(stop - start)) + 3)[1:-1]
        frames = np.rint(frames).astype(np.int64).clip(0, reader.length - 1)
        if len(frames := frames[reader.is_audible(frames)]):
            yield reader, corpus.supervision[index], frames, event


def background_levels(
    reader: FrameReader, labels: Supervision, frames: np.ndarray, column: int
) -> np.ndarray | None:
    """Return each band's median dB around some frames, where the class is not marked."""
    reach = max(4 * _MOST_FRAMES, 2 * (frames[-1] - frames[0]))
    first, last = max(0, frames[0] - reach), min(reader.length - 1, frames[-1] + reach)
    around = np.linspace(first, last, _MOST_FRAMES).astype(np.int64)
    around = around[reader.is_audible(around) & ~labels.activity(around)[:, column]]
    return np.median(reader.band_levels(around), axis=0) if len(around) >= 5 else None


def _rise(
    reader: FrameReader, labels: Supervision, frames: np.ndarray, event: Event | None, column: int
) -> np.ndarray:
    """Return the dB by which each band is louder in an example than around it."""
    levels = reader.band_levels(frames).astype(float)
    background = background_levels(reader, labels, frames, column)
    if background is None:
        return np.zeros(levels.shape[1])
    rise = 10 * np.log10((10 ** (levels / 10)).mean(axis=0)) - background
    return (rise - (1.5 if event else np.median(rise))).clip(0)  # less what noise alone gives
