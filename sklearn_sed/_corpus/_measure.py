"""Checking the training data, and measuring its layout."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._core import FeaturesLike, Streams, TargetsLike, check_streams, sorted_labels
from ..exceptions import InputError
from ..features import AudioRecipe, Recipe
from ..runtime import BANDWIDTH_SLACK
from ._corpus import Corpus, checked_targets
from ._layout import FrameReader, Layout, StreamLayout, blocks
from ._normalization import Normalization

# In standard deviations. Any lower, and bands that a filter has emptied would outweigh the sounds.
EMPTY_BAND = -3.0


def build_corpus(
    X: FeaturesLike, y: TargetsLike, *, absolute_levels: bool = False, lags: tuple[int, ...] = ()
) -> Corpus:
    """Return the training data. `lags` are as in `Normalization`, for streams of bands."""
    rows = check_streams(X)
    targets = checked_targets(y, rows)
    classes = sorted_labels(label for events in targets for label in events.labels)
    if not classes:
        raise InputError(
            "None of the training recordings has an event or a tag; there is nothing to learn."
        )
    layout = _shared_layout(rows)
    corpus = Corpus([layout.open(row) for row in rows], targets, classes, layout)
    # The readers hold the layout, so its streams are filled in where they are.
    for column, stream in enumerate(layout.streams):
        if stream.response is not None and not absolute_levels:
            centres = stream.recipe.band_corners()[1:-1]
            # The level must come from bands that all accepted audio has.
            high = np.searchsorted(centres, BANDWIDTH_SLACK * corpus.needed_bandwidth)
            high = np.clip(high, -(-len(centres) // 3), -(-3 * len(centres) // 4))
            normalization = Normalization(len(centres) // 8, int(high), lags * stream.recipe.banded)
            layout.streams[column] = stream = replace(stream, normalization=normalization)
        mean, scale = _statistics(corpus.readers, column)
        if stream.normalization and stream.recipe.banded and not stream.recipe.spatial:
            stream = replace(stream, lowest=EMPTY_BAND)
        layout.streams[column] = replace(stream, mean=mean, scale=scale)
    if (index := layout.level_stream) is not None:
        stream, check = layout.streams[index], layout.content_check
        assert check is not None
        cutoffs = [check.cutoff(reader.sampled_levels()) for reader in corpus.readers]
        layout.streams[index] = replace(stream, bandwidth=min(stream.bandwidth, *cutoffs))
    return corpus


def _shared_layout(rows: list[Streams]) -> Layout:
    """Return the layout, without statistics, after checking that all recordings have it."""
    streams = []
    for first in rows[0]:
        blank = np.zeros(first.shape[1:], np.float32)
        streams.append(StreamLayout(first.recipe or Recipe(), first.frame_rate, None, blank, blank))
    layout = Layout(max(stream.frame_rate for stream in streams), streams)
    for index, row in enumerate(rows):
        layout.check(row, index)
    for column, stream in enumerate(streams):
        # One recording of a user's own features makes the whole stream theirs.
        if not all(row[column].recipe for row in rows):
            streams[column] = replace(stream, recipe=Recipe())
        elif isinstance(recipe := stream.recipe, AudioRecipe):
            slowest = min(row[column].source_rate or np.inf for row in rows)
            bandwidth = min(slowest / 2, recipe.highest_frequency)
            streams[column] = replace(stream, bandwidth=bandwidth, skips_silence=True)
    return layout


def _statistics(readers: list[FrameReader], column: int) -> tuple[np.ndarray, np.ndarray]:
    """Take means and deviations block by block, so the corpus is never copied."""
    layout = readers[0].layout
    stream, step = layout.streams[column], int(1 / layout.ratios[column] + 1e-6)
    # Sums are taken about one real frame, which keeps large means from cancelling.
    origin = stream.normalized(readers[0].take(column, np.arange(1)))[0].astype(float)
    sums, count = np.zeros((2, *origin.shape)), 0
    for reader in readers:
        for frames in blocks(reader.length):
            values = stream.normalized(reader.take(column, frames[::step]))
            centred = values[reader.is_audible(frames[::step])] - origin
            sums += centred.sum(axis=0), np.einsum("tbc,tbc->bc", centred, centred)
            count += len(centred)
    linear, square = sums / max(1, count)
    mean, variance = origin + linear, np.maximum(square - linear**2, 0)
    if stream.recipe.banded and (n_levels := stream.recipe.level_channels):
        # One scale for all bands, so that a sound looks the same wherever a convolution meets it.
        variance[:, :n_levels] = variance[:, :n_levels].mean()
    is_constant = np.sqrt(variance) <= 1e-6 * np.abs(mean).max() + 1e-30
    return mean.astype(np.float32), np.where(is_constant, 1, np.sqrt(variance)).astype(np.float32)
