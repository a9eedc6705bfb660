"""Letting trained networks label the unknown audio for the next one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from .._core import Events, Label, Supervision
from .._corpus import Corpus, FrameReader
from ..runtime import runs, smoothed

PRESENT, ABSENT = 0.4, 0.1  # a score between them leaves its frame unknown
TAG_PRESENT, TAG_ABSENT = 0.2, 0.02  # of a tagged class's highest score in the recording
MOST_FRAMES = 200_000  # about an hour


def self_labelled(
    corpus: Corpus, score: Callable[[Iterable[FrameReader]], Iterator[np.ndarray]]
) -> Corpus:
    """Return the corpus with what a model is sure of added to its labels. These stay as given."""
    partial = [i for i, known in enumerate(corpus.supervision) if known.reviewed is not None]
    partial.sort(key=lambda index: not corpus.targets[index].labels)  # those with labels first
    chosen = [
        i
        for i, end in zip(partial, np.cumsum(corpus.lengths[partial]), strict=True)
        if end <= MOST_FRAMES
    ] or partial[:1]
    targets, rate = list(corpus.targets), corpus.layout.frame_rate
    for index, values in zip(chosen, score(corpus.readings[i] for i in chosen), strict=True):
        targets[index] = _completed(
            targets[index], corpus.supervision[index], values, corpus.classes, rate
        )
    return replace(corpus, targets=targets)


def _completed(
    events: Events, known: Supervision, values: np.ndarray, classes: list[Label], rate: float
) -> Events:
    unknown, values = ~known.known(np.arange(len(values))), smoothed(values, 3, False)
    top = (values * unknown).max(axis=0)
    present = unknown & (values > np.where(known.tags, TAG_PRESENT * top, PRESENT))
    absent = unknown & (values < np.where(known.tags, TAG_ABSENT * top, ABSENT))

    def spans(mask: np.ndarray) -> list[tuple[float, float, Label]]:
        return [
            (max(0, start - 0.5) / rate, (stop - 0.5) / rate, label)
            for label, own in zip(classes, mask.T, strict=True)
            for start, stop in runs(own)
        ]

    # Spans by class, since a tag that gains events would otherwise count as fully labelled.
    reviewed = [(*span, label) for label in classes for span in events.reviewed_for(label)]
    return Events([*events, *spans(present)], reviewed=reviewed + spans(absent), tags=events.tags)
