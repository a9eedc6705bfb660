"""Cross-validating a model, or testing a saved one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline

from .._core import Events, FrameScores
from .._utils import progress
from ..detectors._corpus import fingerprint
from ..exceptions import InputError
from ._console import counted, note
from ._data import spelled_like
from ._models import MODELS, load_for_prediction
from ._pictures import Pictures
from ._report import Scoring


@dataclass
class Outcome:
    """Predictions by position in the data set, and how they were made."""

    data: Any
    method: str = ""
    held_out: bool = True
    scores: dict[int, FrameScores] = field(default_factory=dict)
    events: dict[int, Events] = field(default_factory=dict)

    def add(self, index: int, detector: Any, features: Any) -> None:
        (self.scores[index],) = detector.predict_proba(features)
        self.events[index] = detector.decode(self.scores[index])

    def report(self, scoring: Scoring) -> dict[str, Any]:
        tested = sorted(self.events)
        predictions = [self.events[index] for index in tested]
        report = scoring.report(self.data.target[tested], predictions, self.data.groups[tested])
        return {"method": self.method, "held_out": self.held_out, **report}

    def draw(self, pictures: Pictures) -> None:
        data = self.data
        positions = {data.filenames[index]: index for index in sorted(self.events)}
        names = pictures.chosen({name: data.target[i] for name, i in positions.items()})
        for name in progress(names, "drawing"):
            i = positions[name]
            pictures.draw(name, data.data[i], data.target[i], self.events[i], self.scores[i])


def cross_validate(pipeline: Pipeline, data: Any, folds: int) -> Outcome:
    folds = min(folds, len(set(data.groups)))
    if folds < 2:
        raise InputError("Cross-validation needs at least two recordings, in two groups.")
    homes = defaultdict(set)
    for events, group in zip(data.target, data.groups, strict=True):
        for event in events:
            homes[event.label].add(group)
    _name_hopeless([c for c in data.classes if len(homes[c]) == 1], "in one group only")
    name = type(pipeline[-1]).__name__
    note(f"Training {name} {folds} times.")
    # Featurizers learn nothing from the labels, only a sample rate that suits every fold.
    features = pipeline[0].fit_transform(data.data)
    source = getattr(pipeline[-1].transfer_from, "estimator", None)
    fresh = _unseen(source, features) if source else range(len(features))
    outcome = Outcome(data, f"{name} in {folds}-fold cross-validation")
    _leave_out_seen(outcome, len(fresh), "the transfer source")
    splits = GroupKFold(folds).split(features, groups=data.groups)
    for train, test in progress(splits, "folds", total=folds):
        detector = clone(pipeline[-1]).fit(features[train], data.target[train])
        for index in test:
            if index in fresh or not fresh:
                outcome.add(index, detector, features[[index]])
    return outcome


def held_out_test(path: Path, settings: list[str] | None, data: Any) -> Outcome:
    if not path.is_file():
        raise InputError(f"--model is {', '.join(MODELS)} or a saved model; there is no {path}.")
    model = load_for_prediction(path, settings)
    data = spelled_like(data, model.classes_)
    _name_hopeless([c for c in data.classes if c not in model.classes_], "unknown to the model")
    features = model[:-1].transform(data.data)
    fresh = _unseen(model[-1], features)
    outcome = Outcome(data, str(path))
    _leave_out_seen(outcome, len(fresh), "the model")
    for index in progress(sorted(fresh) or range(len(features)), "predicting"):
        outcome.add(index, model[-1], features[[index]])
    return outcome


def _name_hopeless(labels: list[Any], reason: str) -> None:
    if labels:
        note(f"Classes that are {reason} will score 0: {', '.join(map(str, labels))}.")


def _unseen(detector: Any, features: Any) -> set[int]:
    seen = detector.fingerprints_ | detector.source_fingerprints_
    return {index for index, row in enumerate(features) if fingerprint(tuple(row)) not in seen}


def _leave_out_seen(outcome: Outcome, n_fresh: int, trainee: str) -> None:
    n_seen = len(outcome.data.data) - n_fresh
    if n_fresh == 0:
        outcome.held_out = False
        outcome.method += ", NOT HELD OUT"
        note(f"Warning: {trainee} was trained on all these recordings, so the scores are too good.")
    elif n_seen:
        note(f"Leaving out {counted(n_seen, 'recording')} that {trainee} was trained on.")
