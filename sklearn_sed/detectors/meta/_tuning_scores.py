"""Scoring candidate decoding settings. A class is decoded again only when its settings change."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from sklearn.base import BaseEstimator

from ..._core import Events, FrameScores, Label
from ..._utils import object_array
from ...metrics import ClassCounts, PSDSScorer
from .._base import Detector


class CandidateScoring:
    """Applies a scorer to the held-out recordings, given each class's outputs."""

    def __init__(
        self, scores: Sequence[FrameScores], targets: Sequence[Events], scorer: Callable[..., float]
    ) -> None:
        self.scores = [replace(item, levels=None) for item in scores]  # no score needs frequencies
        self.targets, self.scorer = object_array(targets), scorer
        self.counter = scorer.counter(targets, scores) if isinstance(scorer, PSDSScorer) else None

    @property
    def is_psds(self) -> bool:
        return self.counter is not None

    def score(
        self, outputs: Mapping[Label, ClassOutputs], subset: np.ndarray | None = None
    ) -> float:
        """Score all the recordings, or those that a mask selects."""
        subset = np.ones(len(self.targets), bool) if subset is None else subset
        if self.counter is None:
            return self.scorer(_Replay(outputs), np.flatnonzero(subset), self.targets[subset])
        counts = {
            label: outputs[label].psds_counts
            if label in outputs
            else self.counter.count(label, self.scores)  # listed, but the detector lacks it
            for label in self.counter.classes
        }
        return self.counter.score(counts, subset.astype(float))


@dataclass
class ClassOutputs:
    """What a detector makes of one class's held-out scores, computed when a scorer asks for it."""

    scoring: CandidateScoring
    detector: Detector
    label: Label

    @cached_property
    def events(self) -> np.ndarray:
        return self.detector.decode(self._raw())

    @cached_property
    def postprocessed(self) -> np.ndarray:
        return self.detector.postprocess(self._raw())

    @cached_property
    def psds_counts(self) -> ClassCounts:
        assert self.scoring.counter is not None
        return self.scoring.counter.count(self.label, list(self.detector.postprocess(self._raw())))

    def _raw(self) -> list[FrameScores]:
        # The model of a fold may lack a rare class.
        return [
            item.of_class(self.label) if self.label in item.classes else _of_no_class(item)
            for item in self.scoring.scores
        ]


def _of_no_class(scores: FrameScores) -> FrameScores:
    return FrameScores(scores.values[:, :0], scores.frame_rate, (), scores.duration)


class _Replay(BaseEstimator):
    """Stands in for the detector, so that any scorer works. X holds the recordings' numbers."""

    def __init__(self, outputs: Mapping[Label, ClassOutputs]) -> None:
        self.outputs = outputs

    def predict(self, X: np.ndarray) -> np.ndarray:
        by_recording = zip(*(each.events[X] for each in self.outputs.values()), strict=True)
        return object_array([Events(chain.from_iterable(parts)) for parts in by_recording])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        by_recording = zip(*(each.postprocessed[X] for each in self.outputs.values()), strict=True)
        return object_array([_side_by_side(parts) for parts in by_recording])


def _side_by_side(parts: Sequence[FrameScores]) -> FrameScores:
    classes = tuple(label for part in parts for label in part.classes)
    return replace(parts[0], values=np.hstack([part.values for part in parts]), classes=classes)
