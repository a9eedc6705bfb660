"""Searching decoding settings on frame scores, without overfitting."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

import numpy as np

from ..._core import Events, FrameScores, Label
from ...runtime import SETTINGS, Decoding
from .._base import Detector
from ._tuning_scores import CandidateScoring, ClassOutputs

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


class DecodingSearch:
    """Coordinate ascent, first for all classes together and then for each common class."""

    def __init__(
        self,
        scores: Sequence[FrameScores],
        targets: Sequence[Events],
        detector: Detector,
        scorer: Callable[..., float],
    ) -> None:
        self.scoring, self.targets = CandidateScoring(scores, targets, scorer), targets
        self.detector, self.frame = detector, 1 / scores[0].frame_rate
        self.settings = dict(detector.decoding_)
        self.outputs = self._outputs(self.settings)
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
        return self.scoring.score(self.outputs)

    def _is_common(self, label: Label) -> bool:
        counts = np.array([sum(e.label == label for e in events) for events in self.targets])
        return bool(counts.sum() >= MIN_EVENTS and np.count_nonzero(counts) >= MIN_RECORDINGS)

    def _is_searched(self, labels: list[Label], field: str) -> bool:
        is_on = all(getattr(self.settings[label], field) for label in labels)
        is_searched = {
            "threshold": not self.scoring.is_psds,  # PSDS tries every threshold by itself
            "edge_level": is_on,  # the kind of decoding stays as it is
            "median_filter": is_on or self.scoring.is_psds,
        }
        return is_searched.get(field, True)

    def _improve(self, labels: list[Label], field: str, evidence: float) -> None:
        if not self._is_searched(labels, field):
            return
        score = self.scoring.score
        candidates = (
            {label: _varied(self.settings[label], field, value, self.frame) for label in labels}
            for value in _LEVELS.get(field, _FACTORS)
        )
        tried = ((change, self.outputs | self._outputs(change)) for change in candidates)
        best, after = max(tried, key=lambda pair: score(pair[1]))
        gain = score(after) - score(self.outputs)
        if gain <= 0:
            return
        gains = [score(after, subset) - score(self.outputs, subset) for subset in self.subsets]
        if gain > evidence * np.std(gains) * np.sqrt(len(gains) - 1):
            self.settings |= best
            self.outputs = after

    def _outputs(self, settings: dict[Label, Decoding]) -> dict[Label, ClassOutputs]:
        detector = copy.copy(self.detector).set_params(**as_params(settings))
        return {label: ClassOutputs(self.scoring, detector, label) for label in settings}


def as_params(settings: dict[Label, Decoding]) -> dict[str, dict[Label, float]]:
    """Return a detector's decoding parameters, each a dict by label."""
    return {name: {c: getattr(each, name) for c, each in settings.items()} for name in SETTINGS}


def _varied(setting: Decoding, field: str, value: float, frame: float) -> Decoding:
    """Set a level, or scale a duration, so that each class keeps its time scale."""
    if field not in _LEVELS:
        scale = getattr(setting, field)
        if field == "median_filter" and not scale:
            scale = setting.smoothing / 2
        value *= max(scale, frame)
    return setting._replace(**{field: value})
