"""Searching decoding settings on frame scores, without overfitting."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from sklearn.base import BaseEstimator

from ..._core import Events, FrameScores, Label
from ..._utils import object_array
from ...runtime import SETTINGS, Decoding
from .._base import Detector

MIN_EVENTS = 15  # a class with fewer, or in fewer than MIN_RECORDINGS, isn't tuned separately
MIN_RECORDINGS = 3
JACKKNIFE_BLOCKS = 10
# Standard errors that a gain must exceed. The best of several candidates, for each of several
# classes, often gains one or two by chance alone.
SHARED_EVIDENCE = 1.5
CLASS_EVIDENCE = 2.0
_LEVELS = {
    "threshold": (0.1, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9),
    "edge_level": (0.15, 0.25, 0.35, 0.5, 0.65),
}
_FACTORS = (0.0, 0.5, 2.0, 4.0, 8.0)


class _Passthrough(BaseEstimator):
    """Predicts its input, so that any scorer can score events that are already decoded."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class DecodingSearch:
    """Coordinate ascent, first for all classes together and then for each common class."""

    def __init__(
        self,
        scores: Sequence[FrameScores],
        targets: Sequence[Events],
        detector: Detector,
        scorer: Callable[..., float],
    ) -> None:
        self.scores, self.scorer, self.detector = scores, scorer, copy.copy(detector)
        start = detector.decoding_
        plain = [replace(item, levels=None) for item in scores]  # no score needs frequency bounds
        self.by_class = {
            c: [item.of_class(c) if c in item.classes else None for item in plain] for c in start
        }
        self.targets = object_array(targets)
        self.settings = dict(start)
        self.events = self._decode(start)
        count = min(JACKKNIFE_BLOCKS, len(targets))
        # Neighbouring recordings tend to share a site, so they stay in one block.
        blocks = np.arange(len(targets)) * count // len(targets)
        self.subsets = [blocks != block for block in range(count)]

    def run(self) -> dict[Label, Decoding]:
        labels = list(self.settings)
        for field in SETTINGS:
            self._improve(labels, field, SHARED_EVIDENCE)
        for label in filter(self._is_common, labels):
            for field in SETTINGS:
                self._improve([label], field, CLASS_EVIDENCE)
        return self.settings

    def score(self) -> float:
        return self._score(self._joined({}))

    def _is_common(self, label: Label) -> bool:
        counts = np.array([sum(e.label == label for e in events) for events in self.targets])
        return bool(counts.sum() >= MIN_EVENTS and np.count_nonzero(counts) >= MIN_RECORDINGS)

    def _improve(self, labels: list[Label], field: str, evidence: float) -> None:
        is_optional = field in ("edge_level", "median_filter")
        if is_optional and not all(getattr(self.settings[c], field) for c in labels):
            return  # the kind of decoding stays as it is
        frame = 1 / self.scores[0].frame_rate
        candidates = [
            {label: _varied(self.settings[label], field, value, frame) for label in labels}
            for value in _LEVELS.get(field, _FACTORS)
        ]
        best = max(candidates, key=lambda change: self._score(self._joined(self._decode(change))))
        decoded = self._decode(best)
        before, after = self._joined({}), self._joined(decoded)
        gain = self._score(after) - self._score(before)
        if gain <= 0:
            return
        gains = [
            self._score(after, subset) - self._score(before, subset) for subset in self.subsets
        ]
        if gain > evidence * np.std(gains) * np.sqrt(len(gains) - 1):
            self.settings |= best
            self.events |= decoded

    def _decode(self, settings: dict[Label, Decoding]) -> dict[Label, list[Events]]:
        self.detector.set_params(**as_params(settings))
        decoded = {}
        for label in settings:
            found = iter(self.detector.decode([item for item in self.by_class[label] if item]))
            decoded[label] = [next(found) if item else Events() for item in self.by_class[label]]
        return decoded

    def _joined(self, changed: dict[Label, list[Events]]) -> np.ndarray:
        by_recording = zip(*(self.events | changed).values(), strict=True)
        return object_array([Events(chain.from_iterable(parts)) for parts in by_recording])

    def _score(self, predictions: np.ndarray, subset: np.ndarray | slice = slice(None)) -> float:
        return self.scorer(_Passthrough(), predictions[subset], self.targets[subset])


def as_params(settings: dict[Label, Decoding]) -> dict[str, dict[Label, float]]:
    """Return a detector's decoding parameters, each a dict by label."""
    return {name: {c: getattr(each, name) for c, each in settings.items()} for name in SETTINGS}


def _varied(setting: Decoding, field: str, value: float, frame: float) -> Decoding:
    """Set a level, or scale a duration, so that each class keeps its time scale."""
    if field not in _LEVELS:
        value *= max(getattr(setting, field), frame)
    return setting._replace(**{field: value})
