"""How much each class's events vary, which bounds how far augmentation may change them."""

from __future__ import annotations

import numpy as np

from ..._corpus import Corpus, background_levels, examples

_FEWEST_EVENTS = 3


def class_variability(corpus: Corpus) -> np.ndarray:
    """Return each class's spread of pitch, as a share of the bands, and of level, in dB.

    Both are robust standard deviations over its events; infinite if there are too few to tell.
    """
    spreads = np.full((len(corpus.classes), 2), np.inf)
    if (index := corpus.layout.level_stream) is None:
        return spreads
    stream = corpus.layout.streams[index]
    usual = stream.band_levels(stream.mean[None])[0]
    places = (np.arange(len(usual)) + 0.5) / len(usual)
    for column in range(len(spreads)):
        rows = []
        for reader, labels, frames, _ in examples(corpus, column):
            levels = (reader.band_levels(frames) - usual).astype(float)
            if stream.normalization:  # the gain is unknown, so levels count from the background
                around = background_levels(reader, labels, frames, column)
                levels -= np.median(levels if around is None else around - usual)
            power = (10 ** (levels / 10)).mean(axis=0)
            # Squaring lets the bands that stand out outweigh the many that hold only noise.
            rows.append((places @ power**2 / (power**2).sum(), 10 * np.log10(power.max())))
        if len(rows) >= _FEWEST_EVENTS:
            spreads[column] = 1.48 * np.median(np.abs(rows - np.median(rows, axis=0)), axis=0)
    return spreads
