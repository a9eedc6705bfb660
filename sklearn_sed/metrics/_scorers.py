"""Scorers for ``cross_validate`` and the searches."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NotRequired, Protocol, TypedDict, Unpack

import numpy as np

from .._core import Label
from .._utils import final_detector
from ._detection import segment_error_rate, segment_f1_score
from ._pairs import scored_classes
from ._psds import PSDSCounter, ScenarioChanges, to_scenario
from ._psds_counts import Scenario
from ._seld import localization_error, localization_recall, relative_distance_error, seld_scores
from ._seld_counts import FRAMEWISE
from ._types import EventLists, ScoreLists

Scorer = Callable[..., float]  # takes (estimator, X, y)


class _SeldOptions(TypedDict):
    labels: Iterable[Label] | None
    version: str
    average: str
    max_angle: NotRequired[float]


def sed_scorers(
    *, labels: Iterable[Label] | None = None, segment: float = 1.0, average: str = "micro"
) -> dict[str, Scorer]:
    """Return the scorers ``neg_error_rate`` and ``f1``, both segment-based.

    A fold whose reference has tags alone is scored by whole recordings.

    Parameters
    ----------
    labels, segment, average
        As in :func:`segment_f1_score`.

    Returns
    -------
    dict of scorers
        Pass all as ``scoring=``, or pick one. Each fold is predicted once.
    """
    from sklearn.metrics import make_scorer

    options = {"labels": labels, "segment": segment}
    segment_f1_score([], [], labels=labels, segment=segment, average=average)  # checks the options
    return {
        "neg_error_rate": make_scorer(segment_error_rate, greater_is_better=False, **options),
        "f1": make_scorer(segment_f1_score, average=average, **options),
    }


def seld_scorers(
    *,
    labels: Iterable[Label] | None = None,
    version: str = "2022",
    average: str = "micro",
    max_angle: float = 20,
) -> dict[str, Scorer]:
    """Return ``neg_error_rate``, ``f1``, ``neg_localization_error`` and ``localization_recall``.

    Versions 2024 and 2025 add ``neg_relative_distance_error``, which is -1 without distances.

    Parameters
    ----------
    labels, version, average, max_angle
        As in :func:`seld_scores`.

    Returns
    -------
    dict of scorers
        Pass all as ``scoring=``, or pick one. Each fold is predicted once.
    """
    from sklearn.metrics import make_scorer

    options: _SeldOptions = {
        "labels": labels,
        "version": version,
        "average": average,
        "max_angle": max_angle,
    }
    seld_scores([], [], **options)  # checks the options
    scorers = {
        "neg_error_rate": make_scorer(seld_error_rate, greater_is_better=False, **options),
        "f1": make_scorer(seld_f1_score, **options),
        "neg_localization_error": make_scorer(
            localization_error, greater_is_better=False, **options
        ),
        "localization_recall": make_scorer(localization_recall, **options),
    }
    if str(version) in FRAMEWISE:
        del options["max_angle"]
        scorers["neg_relative_distance_error"] = make_scorer(
            relative_distance_error, greater_is_better=False, **options
        )
    return scorers


def psds_scorer(
    scenario: str | int = "psds1",
    *,
    labels: Iterable[Label] | None = None,
    **changes: Unpack[ScenarioChanges],
) -> Scorer:
    """Return a scorer of a detector's PSDS after its post-processing.

    Every decoding parameter but the threshold changes it.

    Parameters
    ----------
    scenario, labels, **changes
        As in :func:`psds`.

    Returns
    -------
    scorer
    """
    listed = None if labels is None else scored_classes(labels, set())
    return PSDSScorer(to_scenario(scenario, **changes), listed)


class _ScoresFrames(Protocol):
    def predict_proba(self, X: Iterable[object]) -> np.ndarray: ...


@dataclass(frozen=True)
class PSDSScorer:
    scenario: Scenario
    labels: list[Label] | None

    def __call__(self, estimator: _ScoresFrames, X: Iterable[object], y: EventLists) -> float:
        counter = self.counter(y, final_detector(estimator).postprocess(estimator.predict_proba(X)))
        return counter.score(counter.count_all())

    def counter(self, y_true: EventLists, y_score: ScoreLists) -> PSDSCounter:
        return PSDSCounter(y_true, y_score, self.scenario, self.labels)


def seld_error_rate(
    y_true: EventLists, y_pred: EventLists, **options: Unpack[_SeldOptions]
) -> float:
    return seld_scores(y_true, y_pred, **options).error_rate


def seld_f1_score(y_true: EventLists, y_pred: EventLists, **options: Unpack[_SeldOptions]) -> float:
    return seld_scores(y_true, y_pred, **options).f1
