"""Whether the two channels of an unknown array are left and right, judged from the labels."""

from __future__ import annotations

import numpy as np

from ..._corpus import Corpus
from ...features import Symmetry

_MOST_EVENTS = 500
_FEWEST_EVENTS = 8
_DOMINANCE = 2.5  # how much better left and right must explain the change than front and back


def labels_confirm(corpus: Corpus, symmetries: list[Symmetry]) -> bool:
    """Return True for a known array, and for a pair whose channels are left and right.

    For that, what a swap changes in an event's features must follow the sine of its azimuth.
    """
    if symmetries[0].array is not None:
        return True
    mirror = symmetries[1]
    rate = corpus.layout.frame_rate
    located = [
        (reader, event)
        for reader, events in zip(corpus.readers, corpus.targets, strict=True)
        for event in events
        if event.azimuth is not None
    ]
    if len(located) < _FEWEST_EVENTS:
        return False
    located = located[:: -(-len(located) // _MOST_EVENTS)]
    changes = []
    for reader, event in located:
        frames = np.linspace(event.onset * rate, event.offset * rate, 20).astype(np.int64)
        parts = []
        for column, stream in enumerate(corpus.layout.streams):
            mean = reader.take(column, frames).mean(axis=0).T[:, None]
            change = (mean - stream.recipe.swap(mean, mirror))[:, 0].T / stream.scale.mean()
            # A cumulative sum turns the position of a GCC peak into a magnitude, like a level.
            parts.append(change.cumsum(axis=0).ravel() / len(change))
        changes.append(np.concatenate(parts))
    azimuths = np.radians([event.azimuth or 0.0 for _, event in located])
    terms = np.column_stack([np.sin(azimuths), np.cos(azimuths)])
    # Least squares, so that having more sources on one side doesn't look like an offset.
    main_change = np.linalg.svd(np.array(changes), full_matrices=False)[0][:, 0]
    weights = np.linalg.lstsq(terms, main_change, rcond=None)[0]
    odd, even = np.abs(weights) * np.linalg.norm(terms, axis=0)
    return bool(odd > _DOMINANCE * even)
