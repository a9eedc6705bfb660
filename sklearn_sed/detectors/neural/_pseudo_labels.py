"""Pseudo-labels: trained networks label the unknown audio for the next one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from ..._core import Events, Label
from ..._corpus import Corpus
from ...runtime import runs, smoothed

MOST_FRAMES = 200_000  # about an hour
PRESENT, ABSENT = 0.4, 0.1  # a score between them leaves its frame unknown
TAG_PRESENT, TAG_ABSENT = 0.2, 0.02  # as shares of a tagged class's top score in the recording


class PseudoLabeller:
    """Keeps the networks' mean logits for `readers`, the recordings that get pseudo-labels."""

    def __init__(self, corpus: Corpus) -> None:
        partial = [i for i, labels in enumerate(corpus.supervision) if labels.reviewed is not None]
        partial.sort(key=lambda index: not corpus.targets[index].labels)  # those with labels first
        count = np.searchsorted(np.cumsum(corpus.lengths[partial]), MOST_FRAMES, "right")
        self.corpus, self.indices = corpus, partial[: max(1, int(count))]
        self.readers = [corpus.readers[index] for index in self.indices]
        self._logits: list[list[np.ndarray]] = []

    def add(self, scores: Iterable[np.ndarray]) -> Corpus:
        """Take one more network's scores, and return the corpus with what all are sure of."""
        self._logits.append([logit(values.clip(1e-7, 1 - 1e-7)) for values in scores])
        targets = list(self.corpus.targets)
        for index, *logits in zip(self.indices, *self._logits, strict=True):
            targets[index] = self._labelled(index, expit(np.mean(logits, axis=0)))
        return replace(self.corpus, targets=targets)

    def _labelled(self, index: int, scores: np.ndarray) -> Events:
        events, labels = self.corpus.targets[index], self.corpus.supervision[index]
        classes, rate = self.corpus.classes, self.corpus.layout.frame_rate
        unknown, scores = ~labels.known(np.arange(len(scores))), smoothed(scores, 3, False)
        top = (scores * unknown).max(axis=0)
        present = unknown & (scores > np.where(labels.tags, TAG_PRESENT * top, PRESENT))
        absent = unknown & (scores < np.where(labels.tags, TAG_ABSENT * top, ABSENT))

        def spans(mask: np.ndarray) -> list[tuple[float, float, Label]]:
            return [
                (max(0, start - 0.5) / rate, (stop - 0.5) / rate, label)
                for label, column in zip(classes, mask.T, strict=True)
                for start, stop in runs(column)
            ]

        # Spans by class, since a tag that gains events would otherwise count as fully labelled.
        reviewed = [(*span, label) for label in classes for span in events.reviewed_for(label)]
        reviewed += spans(absent)
        return Events([*events, *spans(present)], reviewed=reviewed, tags=events.tags)
