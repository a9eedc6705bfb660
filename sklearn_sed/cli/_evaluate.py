"""Cross-validating a model, or testing a saved one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

from .._audio import Reader, one_channel, open_audio
from .._core import Events, FrameScores, Label
from .._utils import array_localizer, final_detector, progress
from ..exceptions import InputError
from ._console import counted, note
from ._data import spelled_like
from ._models import MODELS, load_for_prediction
from ._pictures import Pictures
from ._report import Report, Scoring


@dataclass
class Evaluation:
    """Predictions by position in the data set, and how they were made."""

    data: Bunch
    method: str = ""
    held_out: bool = True
    scores: dict[int, FrameScores] = field(default_factory=dict)
    events: dict[int, Events] = field(default_factory=dict)

    def add(self, indices: list[int], model: BaseEstimator, X: Iterable[object]) -> None:
        detector = array_localizer(model) or final_detector(model)
        for index, scores in zip(indices, model.predict_proba(X), strict=True):
            self.scores[index], self.events[index] = scores, detector.decode(scores)

    def by_name(self) -> tuple[dict[str, Events], dict[str, Events]]:
        """Return the labels and the detections of the tested recordings."""
        positions = {self.data.filenames[index]: index for index in sorted(self.events)}
        y_true = {name: self.data.target[index] for name, index in positions.items()}
        return y_true, {name: self.events[index] for name, index in positions.items()}

    def report(self, scoring: Scoring) -> Report:
        data, tested = self.data, sorted(self.events)
        return scoring.report(
            data.target[tested],
            [self.events[index] for index in tested],
            data.groups[tested],
            durations=[data.durations[index] for index in tested],
        )

    def draw(self, pictures: Pictures) -> None:
        data = self.data
        positions = {data.filenames[index]: index for index in sorted(self.events)}
        names = pictures.chosen({name: data.target[i] for name, i in positions.items()})
        for name in progress(names, "drawing"):
            i = positions[name]
            pictures.draw(name, data.data[i], data.target[i], self.events[i], self.scores[i])


def cross_validate(pipeline: Pipeline, data: Bunch, folds: int) -> Evaluation:
    folds = min(folds, len(set(data.groups)))
    if folds < 2:
        raise InputError("Cross-validation needs at least two recordings, in two groups.")
    groups_by_class = defaultdict(set)
    for events, group in zip(data.target, data.groups, strict=True):
        for label in events.labels:
            groups_by_class[label].add(group)
    _note_unscorable([c for c in data.classes if len(groups_by_class[c]) == 1], "in one group only")
    name = type(pipeline[-1]).__name__
    note(f"Training {name} {folds} times.")
    source = getattr(pipeline[-1].transfer_from, "estimator", None)
    unseen = _unseen(source, data.data) if source else range(len(data.data))
    evaluation = Evaluation(data, f"{name} in {folds}-fold cross-validation")
    _leave_out_seen(evaluation, len(unseen), "the transfer source")
    splits = GroupKFold(folds).split(data.data, groups=data.groups)
    last_recipes = features = None
    for train, test in progress(splits, "folds", total=folds):
        # The featurizer sees every recording's sample rate, but no label of the test fold.
        is_test = np.isin(range(len(data.data)), test)
        featurizer = clone(pipeline[0]).fit(data.data, np.where(is_test, None, data.target))
        recipes = [
            getattr(step, "recipe_", None)
            for step in [featurizer, *featurizer.get_params().values()]
        ]
        # Compute the features again only if this fold's labels changed their settings.
        if features is None or recipes != last_recipes:
            last_recipes, features = recipes, featurizer.transform(data.data)
        detector = clone(pipeline[-1]).fit(features[train], data.target[train])
        tested = [index for index in test if index in unseen or not unseen]
        evaluation.add(tested, detector, features[tested])
    return evaluation


def held_out_test(
    path: Path,
    settings: list[str] | None,
    data: Bunch,
    weights: list[str] | None = None,
    channel: int | None = None,
) -> Evaluation:
    if not path.is_file():
        raise InputError(f"--model is {', '.join(MODELS)} or a saved model; there is no {path}.")
    model = load_for_prediction(path, settings, weights)
    data = spelled_like(data, list(model.classes_))
    _note_unscorable([c for c in data.classes if c not in model.classes_], "unknown to the model")
    unseen = _unseen(final_detector(model), data.data)
    evaluation = Evaluation(data, str(path))
    _leave_out_seen(evaluation, len(unseen), "the model")
    tested = sorted(unseen) or list(range(len(data.data)))
    X = data.data[tested]
    if channel is not None:
        X = [one_channel(open_audio(recording), channel) for recording in X]
    evaluation.add(tested, model, X)
    return evaluation


def _note_unscorable(labels: list[Label], reason: str) -> None:
    if labels:
        note(f"Classes that are {reason} will score 0: {', '.join(map(str, labels))}.")


def _unseen(detector: BaseEstimator, paths: Iterable[str]) -> set[int]:
    """Return the positions of the recordings that a detector was not trained on."""
    seen = detector.fingerprints_ | detector.source_fingerprints_
    return {index for index, path in enumerate(paths) if _fingerprint(path) not in seen}


def _fingerprint(path: str) -> str:
    audio = open_audio(path)
    reader = Reader(audio, audio.sample_rate, mono=False)
    for _ in reader:
        pass
    return reader.fingerprint


def _leave_out_seen(evaluation: Evaluation, n_unseen: int, model_name: str) -> None:
    n_seen = len(evaluation.data.data) - n_unseen
    if n_unseen == 0:
        evaluation.held_out = False
        evaluation.method += ", NOT HELD OUT"
        note(
            f"Warning: {model_name} was trained on all these recordings, so the scores are too "
            "good."
        )
    elif n_seen:
        note(f"Leaving out {counted(n_seen, 'recording')} that {model_name} was trained on.")
