"""What all detectors share: turning frame scores into events, and scoring those."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._core import Events, FrameScores, Label, as_list, check_targets
from .._utils import check_number, object_array
from ..exceptions import InputError
from ..metrics import segment_f1_score, seld_scores
from ..runtime import Decoding, decode


class Detector(BaseEstimator):
    """Base class. A detector adds `fit` and `_scores`."""

    # With metadata routing on, Pipeline.score offers sample_weight even when there is none.
    __metadata_request__score = {"sample_weight": None}  # noqa: RUF012
    threshold: Any
    smoothing: Any
    min_duration: Any
    min_gap: Any
    classes_: np.ndarray
    default_decoding_: dict[Label, Decoding]

    @property
    def localizes(self) -> bool:
        """Whether its events have directions."""
        return False

    @property
    def smooths_log_odds(self) -> bool:
        """Whether smoothing averages the scores' log odds, and not the scores."""
        return False

    def _scores(self, X: Any) -> Iterator[FrameScores]:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        """Score every frame.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.FrameScores` a recording.
        """
        return object_array(list(self._scores(X)))

    def predict(self, X: Any) -> np.ndarray:
        """Detect events.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.Events` a recording, in order of onset.
        """
        settings = self.decoding_
        return object_array([self._decode(item, settings) for item in self._scores(X)])

    def decode(self, scores: Any) -> Any:
        """Turn frame scores into events, with the current decoding parameters.

        Parameters
        ----------
        scores : sequence of FrameScores, or one FrameScores

        Returns
        -------
        object array of Events, or one Events
        """
        settings = self.decoding_
        if isinstance(scores, FrameScores):
            return self._decode(scores, settings)
        return object_array([self._decode(item, settings) for item in as_list(scores, "scores")])

    def score(self, X: Any, y: Any) -> float:
        """Return the segment-based F1 score, with one-second segments.

        For a detector that localizes, it is the F1 of :func:`~sklearn_sed.metrics.seld_scores`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
        y : sequence of Events

        Returns
        -------
        float
        """
        predicted, durations = [], []
        for scores in self._scores(X):
            predicted.append(self.decode(scores))
            durations.append(scores.duration)
        targets = check_targets(y, durations)
        return (
            seld_scores(targets, predicted).f1
            if self.localizes
            else segment_f1_score(targets, predicted)
        )

    @property
    def decoding_(self) -> dict[Label, Decoding]:
        """The threshold, smoothing, minimum duration and minimum gap in force for each class."""
        check_is_fitted(self)
        return self._decoding(self.default_decoding_)

    def _decoding(self, defaults: dict[Label, Decoding]) -> dict[Label, Decoding]:
        def pick(name: str, label: Label) -> float:
            value = getattr(self, name)
            if isinstance(value, Mapping):
                value = value.get(label)
            if value is None:
                return getattr(defaults[label], name)
            return check_number(value, name, 0, 1 if name == "threshold" else np.inf)

        for name in Decoding._fields:
            # A fold may lack a class, so unknown labels pass, unless that is all there is.
            value = getattr(self, name)
            if isinstance(value, Mapping) and value and not value.keys() & defaults.keys():
                warnings.warn(
                    f"{name} names {list(value)}, but the classes are {list(defaults)}.",
                    stacklevel=2,
                )
        return {c: Decoding(*(pick(name, c) for name in Decoding._fields)) for c in defaults}

    def _decode(self, scores: FrameScores, settings: dict[Label, Decoding]) -> Events:
        if not isinstance(scores, FrameScores) or not settings.keys() >= set(scores.classes):
            raise InputError(
                f"decode takes FrameScores of the classes {list(settings)}, as predict_proba "
                f"returns them; got {getattr(scores, 'classes', type(scores).__name__)}."
            )
        return decode(scores, settings, log_odds=self.smooths_log_odds)

    def __sklearn_tags__(self) -> Any:
        # No estimator type: as a classifier, halving search would try to stratify y.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
