"""Which channel swaps are valid for a corpus."""

from __future__ import annotations

import numpy as np

from ..features import Symmetry, shared_symmetries
from ._corpus import Corpus

_MOST_EVENTS = 500
_FEWEST_EVENTS = 8
_DOMINANCE = 2.5


def valid_symmetries(corpus: Corpus) -> list[Symmetry]:
    """Return the streams' symmetries. That of an unknown pair must agree with the labels."""
    symmetries = shared_symmetries(corpus.layout.recipes)
    if symmetries and symmetries[0].array is None and not _is_left_and_right(corpus, symmetries[1]):
        return []
    return symmetries


def _is_left_and_right(corpus: Corpus, mirror: Symmetry) -> bool:
    """Whether what a swap changes follows left and right, and not front, back or a constant."""
    rate = corpus.layout.frame_rate
    located = [
        (reading, event)
        for reading, events in zip(corpus.readings, corpus.targets, strict=True)
        for event in events
        if event.azimuth is not None
    ]
    if len(located) < _FEWEST_EVENTS:
        return False
    located = located[:: -(-len(located) // _MOST_EVENTS)]
    changes = []
    for reading, event in located:
        frames = np.linspace(event.onset * rate, event.offset * rate, 20).astype(np.int64)
        parts = []
        for column, own in enumerate(corpus.layout.streams):
            mean = reading.take(column, frames).mean(axis=0).T[:, None]
            change = (mean - own.recipe.swap(mean, mirror))[:, 0].T / own.scale.mean()
            # Summed along the bins, a peak's lag becomes a size, as a level difference is.
            parts.append(change.cumsum(axis=0).ravel() / len(change))
        changes.append(np.concatenate(parts))
    azimuths = np.radians([event.azimuth or 0.0 for _, event in located])
    terms = np.column_stack([np.sin(azimuths), np.cos(azimuths)])
    # Least squares, so that having more sources on one side doesn't look like an offset.
    main_change = np.linalg.svd(np.array(changes), full_matrices=False)[0][:, 0]
    weights = np.linalg.lstsq(terms, main_change, rcond=None)[0]
    odd, even = np.abs(weights) * np.linalg.norm(terms, axis=0)
    return bool(odd > _DOMINANCE * even)
