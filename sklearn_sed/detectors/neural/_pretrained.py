"""Fitting a linear probe on pretrained embeddings, which says what is heard but hardly when."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import GroupKFold

from ..._corpus import Corpus, related_recordings
from ..._utils import expand
from ...nn import LinearProbe, StreamConfig, TrainingPlan, by_class, fit_logistic, load_weights

CONTEXT = 1.0  # seconds on either side over which embeddings are averaged
MOST_ROWS = 4000  # with a class, and as many without
MOST_NEGATIVES = 20  # for each example, where unlabelled audio has to serve as negatives
FOLDS = 3
# The weight of a good probe. It blurs brief events, and counts most where the networks have only
# tags, since they then err in what they hear more than in when.
BRIEF_WEIGHT, LONG_WEIGHT, TAG_WEIGHT = 0.4, 0.6, 0.7
# The probe's weight rises from none to that between the first two skills, and between the last
# two to that for long events. Skill is held-out average precision,
# from 0 at chance to 1, so it rewards ranking other sounds low.
SKILLS = (0.1, 0.3, 0.85, 0.95)


class Rows(NamedTuple):
    """Moments of the corpus: the mean embedding, which classes occur, and how much each counts."""

    recordings: np.ndarray
    embeddings: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class Judgement(NamedTuple):
    """The probe's weight in the scores with its reason, and its F1 on held-out recordings."""

    weight: float
    reason: str
    f1: float


def sample_rows(corpus: Corpus, plan: TrainingPlan, seed: int) -> Rows:
    """Return a row every half context, or a random sample. A class counts within that distance."""
    reach = _reach(corpus, plan) * plan.time_pool
    negatives = by_class(plan.unknown_as_negatives, 0, corpus.classes)
    ranges = np.vstack([corpus.labelled_ranges, corpus.unknown_ranges][: 1 + negatives.any()])
    counts = np.ceil((ranges[:, 2] - ranges[:, 1]) / max(1, reach / 2)).astype(np.int64)
    row, number = expand(0 * counts, counts)
    recordings, starts, stops = ranges[row].T
    frames = (starts + (number + 0.5) * (stops - starts) / counts[row]).astype(np.int64)
    targets, weights = np.zeros((2, len(frames), len(corpus.classes)), np.float32)
    for index, rows in _by_recording(recordings):
        labels = corpus.supervision[index]
        near = labels.events.widened(reach // 2).matrix(frames[rows], len(corpus.classes))
        targets[rows] = near | labels.tags
        weights[rows] = np.where(near | labels.tags | labels.known(frames[rows]), 1, np.nan)
    rng, has_class = np.random.default_rng(seed), targets.any(axis=1)
    kept = np.sort(
        np.concatenate(
            [rng.permutation(np.flatnonzero(m))[:MOST_ROWS] for m in (has_class, ~has_class)]
        )
    )
    recordings, frames, targets, weights = (a[kept] for a in (recordings, frames, targets, weights))
    is_unknown = np.isnan(weights)
    most = MOST_NEGATIVES * targets.sum(axis=0) / np.maximum(1, is_unknown.sum(axis=0))
    weights = np.where(is_unknown, negatives * np.minimum(1, most), weights)
    embeddings = np.empty((len(kept), corpus.layout.n_values), np.float32)
    for index, rows in _by_recording(recordings):
        reader, offsets = corpus.readers[index], np.linspace(-reach, reach, 13).astype(np.int64)
        parts = (reader.vectors((frames[rows] + k).clip(0, reader.length - 1)) for k in offsets)
        embeddings[rows] = sum(parts) / len(offsets)
    return Rows(recordings, embeddings, targets, weights)


def judge(rows: Rows, corpus: Corpus, groups: Iterable[object] | None) -> Judgement:
    """Cross-validate the probe. On its own training data, any probe looks perfect."""
    related = related_recordings(corpus, groups)[rows.recordings]
    logits = np.full(rows.targets.shape, np.nan)
    if (folds := min(FOLDS, len(set(related)))) > 1:
        for train, test in GroupKFold(folds).split(related, groups=related):
            coefficients, intercepts = fit_logistic(*(array[train] for array in rows[1:]))
            is_learned = rows.targets[train].any(axis=0)
            logits[test] = np.where(
                is_learned, rows.embeddings[test] @ coefficients.T + intercepts, np.nan
            )
    results = []
    for scores, targets, weights in zip(logits.T, rows.targets.T, rows.weights.T, strict=True):
        counts = ~np.isnan(scores) & (weights > 0)
        if len(set(targets[counts])) == 2:
            curve = precision_recall_curve(
                targets[counts], scores[counts], sample_weight=weights[counts]
            )
            precision, recall, chance = curve[0], curve[1], curve[0][0]
            skill = (-np.diff(recall) @ precision[:-1] - chance) / (1 - chance)
            f1 = (2 * precision * recall / (precision + recall + 1e-9)).max()
            results.append((skill, f1))
    if not results:
        return Judgement(
            _full_weight(corpus), "no labelled recordings can be held out to measure it", 0.5
        )
    skill, f1 = np.mean(results, axis=0).tolist()
    full = _full_weight(corpus)
    weight = round(float(np.interp(skill, SKILLS, [0, full, full, max(full, LONG_WEIGHT)])), 2)
    return Judgement(weight, f"on held-out recordings, its skill is {skill:.2f} of 1", f1)


def _full_weight(corpus: Corpus) -> float:
    lengths = [timing.typical for timing in corpus.timings]
    weights = np.interp(lengths, [CONTEXT / 4, 2 * CONTEXT], [BRIEF_WEIGHT, LONG_WEIGHT])
    return round(float(np.where(corpus.active_frames > 0, weights, TAG_WEIGHT).mean()), 2)


def fit_probe(
    rows: Rows, corpus: Corpus, plan: TrainingPlan, streams: list[StreamConfig]
) -> LinearProbe:
    coefficients, intercepts = fit_logistic(*rows[1:])
    sizes = {"n_classes": len(corpus.classes), "time_pool": plan.time_pool}
    probe = LinearProbe.seeded({"streams": streams, **sizes, "reach": _reach(corpus, plan)}, 0)
    load_weights(probe, {"linear.weight": coefficients, "linear.bias": intercepts})
    return probe.eval()


def _reach(corpus: Corpus, plan: TrainingPlan) -> int:
    """Return the context in recurrent steps; at most half a crop."""
    return int(min(CONTEXT * corpus.layout.frame_rate, plan.block_frames / 2) / plan.time_pool)


def _by_recording(recordings: np.ndarray) -> Iterable[tuple[int, np.ndarray]]:
    order = np.argsort(recordings, kind="stable")
    indices, firsts = np.unique(recordings[order], return_index=True)
    return zip(indices.tolist(), np.split(order, firsts[1:]), strict=True)
