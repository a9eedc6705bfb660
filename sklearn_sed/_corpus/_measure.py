"""Measuring the layout of training data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core import Streams
from ..features import Leveling, Recipe
from ._layout import FrameReader, Layout, StreamLayout, blocks


def measure_layout(
    rows: Sequence[Streams], *, absolute_levels: bool, causal: bool
) -> tuple[Layout, list[FrameReader]]:
    """Return the layout that all recordings share, and each recording opened with it."""
    streams = []
    for first in rows[0]:
        recipe = first.recipe or Recipe()
        blank = np.zeros(first.shape[1:], np.float32)
        streams.append(StreamLayout(recipe, first.frame_rate, None, blank, blank))
    layout = Layout(max(stream.frame_rate for stream in streams), streams)
    for index, row in enumerate(rows):
        layout.check(row, index)
    for column, stream in enumerate(streams):
        # One recording of a user's own features makes the whole stream theirs.
        if not all(row[column].recipe for row in rows):
            streams[column] = replace(stream, recipe=Recipe())
        elif stream.response is not None and not absolute_levels:
            streams[column] = replace(
                stream, leveling=Leveling.at(stream.frame_rate, causal=causal)
            )
    readers = [layout.open(row) for row in rows]
    for column, stream in enumerate(streams):
        mean, scale = _statistics(
            readers, column, int(layout.frame_rate / stream.frame_rate + 1e-6)
        )
        streams[column] = replace(stream, mean=mean, scale=scale)
    return layout, readers


def _statistics(
    readers: list[FrameReader], column: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take means and deviations block by block, so the corpus is never copied."""
    # Sums are taken about one real frame, which keeps large means from cancelling.
    origin = readers[0].take(column, np.arange(1))[0].astype(float)
    sums, count = np.zeros((2, *origin.shape)), 0
    for reader in readers:
        for frames in blocks(reader.length):
            centred = reader.take(column, frames[::step]) - origin
            sums += centred.sum(axis=0), np.einsum("tbc,tbc->bc", centred, centred)
            count += len(centred)
    linear, square = sums / count
    mean, deviation = origin + linear, np.sqrt(np.maximum(square - linear**2, 0))
    is_constant = deviation <= 1e-6 * np.abs(mean).max() + 1e-30
    return mean.astype(np.float32), np.where(is_constant, 1, deviation).astype(np.float32)
