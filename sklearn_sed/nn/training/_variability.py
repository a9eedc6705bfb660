"""How much each class's events vary, which bounds how far augmentation may change them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._corpus import Corpus, FrameReader

_MOST_EVENTS = 60
_MOST_FRAMES = 100
_FEWEST_EVENTS = 3


def class_variability(corpus: Corpus) -> np.ndarray:
    """Return each class's spread of pitch, as a share of the bands, and of level, in dB.

    Both are robust standard deviations over its events; infinite if there are too few to tell.
    """
    spreads = np.full((len(corpus.classes), 2), np.inf)
    if (stream := corpus.layout.level_stream) is None:
        return spreads
    layout = corpus.layout.streams[stream]
    usual = layout.recipe.levels(layout.mean.T[:, None]).mean(axis=(0, 1))
    places = (np.arange(len(usual)) + 0.5) / len(usual)
    for column in range(len(spreads)):
        rows = []
        for reader, frames in examples(corpus, column):
            power = (10 ** ((reader.band_levels(frames) - usual).astype(float) / 10)).mean(axis=0)
            # Squaring lets the bands that stand out outweigh the many that hold only noise.
            rows.append((places @ power**2 / (power**2).sum(), 10 * np.log10(power.max())))
        if len(rows) >= _FEWEST_EVENTS:
            spreads[column] = 1.48 * np.median(np.abs(rows - np.median(rows, axis=0)), axis=0)
    return spreads


def examples(corpus: Corpus, column: int) -> Iterator[tuple[FrameReader, np.ndarray]]:
    """Yield frames of a class's events, or of the recordings that it is a tag of."""
    label, rate = corpus.classes[column], corpus.layout.frame_rate
    found = []
    for reader, events in zip(corpus.readers, corpus.targets, strict=True):
        found += [(reader, e.onset * rate, e.offset * rate) for e in events if e.label == label]
        found += [(reader, 0, reader.length)] * (label in events.untimed)
    for reader, start, stop in found[:: -(-len(found) // _MOST_EVENTS) or 1]:
        frames = np.linspace(start, stop, min(_MOST_FRAMES, int(stop - start)) + 3)[1:-1]
        yield reader, np.rint(frames).astype(np.int64).clip(0, reader.length - 1)
