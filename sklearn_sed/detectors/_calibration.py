"""Setting the default decoding from a detector's scores on its training data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import Label
from .._corpus import Corpus, FrameReader
from .._utils import expand
from ..runtime import LOWEST_SCORE, Decoding, moving_max, smoothed

EXCERPT_FRAMES = 2048
SAMPLE_FRAMES = 15_000  # of excerpts with events, and as many of those without
SMOOTHING_FACTORS = (1.0, 0.5, 1.25)  # any more could be longer than the events
EDGE_LEVELS = np.linspace(0.2, 0.8, 13)
_UNMEASURED_F1 = 0.55
_LEAST_GAIN = 0.005
_LEAST_F1 = 0.5
_PRIOR_FRAMES, _EDGE_PENALTY = 40.0, 0.2


class Excerpt(NamedTuple):
    """Frames to score, where each class is active, and how many known frames each stands for."""

    reader: FrameReader
    active: np.ndarray
    weight: np.ndarray


def sample_excerpts(corpus: Corpus) -> list[Excerpt]:
    """Return a few minutes that stand for the corpus, however rare its events."""
    recording, start, stop = corpus.labelled_ranges.T
    owner, number = expand(0 * start, -((start - stop) // EXCERPT_FRAMES))
    first = start[owner] + number * EXCERPT_FRAMES
    pieces = np.column_stack(
        [recording[owner], first, np.minimum(stop[owner], first + EXCERPT_FRAMES)]
    )
    spans = [known.events for known in corpus.supervision]
    has_event = np.array(
        [((spans[i].start < b) & (spans[i].stop > a)).any() for i, a, b in pieces], bool
    )
    is_judged = ~corpus.lacks_background & (corpus.active_frames > 0)
    excerpts = []
    for group in (pieces[has_event], pieces[~has_event]) if is_judged.any() else ():
        step = -(-np.maximum(group[:, 2] - group[:, 1], 128).sum() // SAMPLE_FRAMES) or 1
        for index, a, b in group[::step].tolist():
            # Brief spans get audio around them, which a network needs.
            margin = max(0, 128 - (b - a)) // 2
            known, first = corpus.supervision[index], max(0, a - margin)
            reader = corpus.readers[index].excerpt(first, b + margin - first)
            frames = first + np.arange(reader.length)
            counts = known.known(frames) & is_judged & ((a <= frames) & (frames < b))[:, None]
            excerpts.append(Excerpt(reader, known.activity(frames), np.float32(step) * counts))
    return excerpts


def calibrate(
    defaults: dict[Label, Decoding],
    excerpts: Sequence[Excerpt],
    scores: Sequence[np.ndarray],
    *,
    log_odds: bool,
    probabilities: bool,
) -> dict[Label, Decoding]:
    """Return the defaults with a threshold, smoothing and edge levels that suit the task.

    The first two are shared by the classes, so they can't overfit.

    For probabilities, the threshold that gives the best F1 is half that
    F1 (Lipton et al., 2014), so each default, about a half, is scaled by it. Unlike a search, that
    holds when the training scores are too sure. Other scores are searched, but only downward: on
    the training data, a class stands out more than it will elsewhere.
    """
    if not any((excerpt.active * excerpt.weight).any() for excerpt in excerpts):
        # With nothing to measure on, the labels are few or untimed, and the task is hard.
        scale = _UNMEASURED_F1 if probabilities else 1
        return {c: d._replace(threshold=scale * d.threshold) for c, d in defaults.items()}
    rate, best = excerpts[0].reader.layout.frame_rate, (-1.0, 0.5, 1.0)
    widths = np.array([default.smoothing * rate for default in defaults.values()])
    for factor in SMOOTHING_FACTORS:
        smooth = [
            np.transpose(
                [smoothed(c, factor * w, log_odds) for c, w in zip(values.T, widths, strict=True)]
            )
            for values in scores
        ]
        f1, threshold = best_f1(np.concatenate(smooth), excerpts)
        if f1 > best[0] + _LEAST_GAIN:
            best = f1, threshold, factor
    f1, threshold, factor = best
    calibrated = {
        label: default._replace(
            threshold=round(max(f1, _LEAST_F1) * default.threshold, 4)
            if probabilities
            else min(threshold, default.threshold),
            smoothing=factor * default.smoothing,
        )
        for label, default in defaults.items()
    }
    return {
        label: _with_edge_level(decoding, column, excerpts, scores)
        if decoding.edge_level
        else decoding
        for column, (label, decoding) in enumerate(calibrated.items())
    }


def _with_edge_level(
    decoding: Decoding, column: int, excerpts: Sequence[Excerpt], scores: Sequence[np.ndarray]
) -> Decoding:
    """Choose the edge level at which the class's detections best coincide with its labels.

    Equal lengths alone would set it too high where the scores are unsure of an event's place.
    """
    rate = excerpts[0].reader.layout.frame_rate
    reach = max(2, round(decoding.peak_reach * rate))
    shared, total = np.full((2, len(EDGE_LEVELS)), _PRIOR_FRAMES)
    for excerpt, values in zip(excerpts, scores, strict=True):
        active, is_known = excerpt.active[:, column], excerpt.weight[:, column] > 0
        if active.any():
            smooth = smoothed(values[:, column], decoding.smoothing * rate, False)
            peaks = moving_max(smooth, reach)
            # Misses and false alarms are the threshold's concern, so only found events count.
            counts = is_known & moving_max(active, reach) & (peaks > decoding.threshold)
            found = smooth[counts] > np.maximum(LOWEST_SCORE, np.outer(EDGE_LEVELS, peaks[counts]))
            shared += 2 * (found & active[counts]).sum(axis=1)
            total += found.sum(axis=1) + active[counts].sum()
    # The default wins where the level makes little difference, or the examples are few.
    merits = shared / total - _EDGE_PENALTY * np.abs(EDGE_LEVELS - decoding.edge_level)
    return decoding._replace(edge_level=round(float(EDGE_LEVELS[merits.argmax()]), 2))


def best_f1(scores: np.ndarray, excerpts: Sequence[Excerpt]) -> tuple[float, float]:
    """Return the best pooled F1 of the excerpts' frames, and a threshold that gives it."""
    active, weight = (
        np.concatenate(parts).ravel() for parts in list(zip(*excerpts, strict=True))[1:]
    )
    low, high = min(scores.min(), 0.0), max(scores.max(), 1.0)
    edges = np.linspace(low, high, 201)
    cell = ((scores.ravel() - low) / (high - low) * 200).astype(int).clip(0, 199)
    found, correct = (
        np.bincount(cell, w, 200)[::-1].cumsum()[::-1] for w in (weight, weight * active)
    )
    f1 = 2 * correct / np.maximum(found + correct[0], 1e-9)
    return float(f1.max()), round(float(np.median(edges[:-1][f1 >= f1.max() - _LEAST_GAIN])), 4)
