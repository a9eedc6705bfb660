"""Applying every decoding step but the threshold to frame scores."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from .._core import FrameScores, Label
from .._utils import TOLERANCE
from ._decoding import decode
from ._signals import half_width, moving_median, sliding_max, smoothed
from ._thresholding import Decoding


def postprocess(
    scores: FrameScores, settings: Mapping[Label, Decoding], *, log_odds: bool = False
) -> FrameScores:
    """Return scores whose runs above any threshold are the events that `decode` finds with it."""

    def like_scores(values: np.ndarray, classes: tuple[Label, ...]) -> FrameScores:
        return FrameScores(values, scores.frame_rate, classes, scores.duration, edges=scores.edges)

    values = np.empty_like(scores.values)
    for column, label in enumerate(scores.classes):
        process = _event_boxes if settings[label].edge_level else _filtered
        one_class = like_scores(scores.values[:, column : column + 1], (label,))
        values[:, column] = process(one_class, settings[label], log_odds)
    return like_scores(values, scores.classes)


def _event_boxes(scores: FrameScores, settings: Decoding, log_odds: bool) -> np.ndarray:
    """Give each frame the score of the event that it lies in, or 0."""
    boxes, edges = np.zeros(len(scores.values)), scores.frame_edges()
    everything = {scores.classes[0]: settings._replace(threshold=0)}
    for event in decode(scores, everything, log_odds=log_odds):
        boxes[slice(*np.searchsorted(edges, [event.onset, event.offset]))] = event.score
    return boxes


def _filtered(scores: FrameScores, settings: Decoding, log_odds: bool) -> np.ndarray:
    """Smooth, then close gaps and drop short runs at all thresholds at once.

    The last two are the closing and the opening of greyscale morphology.
    """
    rate = scores.frame_rate
    values = moving_median(scores.values[:, 0], half_width(rate * settings.median_filter))
    values = smoothed(values, rate * settings.smoothing, log_odds)
    gap, length = (
        min(max(1, math.ceil(rate * (seconds - TOLERANCE))), len(values) + 1)
        for seconds in (settings.min_gap, settings.min_duration)
    )
    closed = -sliding_max(-sliding_max(np.pad(values, gap - 1), gap), gap)
    return sliding_max(-sliding_max(-np.pad(closed, length - 1), length), length)
