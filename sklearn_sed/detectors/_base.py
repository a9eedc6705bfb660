"""What all detectors share: turning frame scores into events, and scoring those."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core import FeaturesLike, FrameScores, Label, TargetsLike, check_targets
from .._utils import object_array
from ..metrics import segment_f1_score, seld_scores
from ..runtime import Decoding, DecodingMixin


class Detector(DecodingMixin, BaseEstimator):
    """Base class. A detector adds `fit` and `_scores`."""

    # With metadata routing on, Pipeline.score offers sample_weight even when there is none.
    __metadata_request__score = {"sample_weight": None}  # noqa: RUF012
    classes_: np.ndarray

    def _scores(self, X: FeaturesLike) -> Iterator[FrameScores]:
        raise NotImplementedError

    def predict_proba(self, X: FeaturesLike) -> np.ndarray:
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

    def predict(self, X: FeaturesLike) -> np.ndarray:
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

    def score(self, X: FeaturesLike, y: TargetsLike) -> float:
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
        """The settings in force for each class, by which its scores become events."""
        check_is_fitted(self)
        return super().decoding_

    def __sklearn_tags__(self) -> Tags:
        # No estimator type: as a classifier, halving search would try to stratify y.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
