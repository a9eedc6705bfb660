"""Directions for any detector's events, from the geometry of a microphone array."""

from __future__ import annotations

from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._core import TargetsLike, as_list, check_targets
from ..._utils import final_detector
from ...metrics import segment_f1_score, seld_scores
from ...runtime import LocatedModel, Recordings, ScoresAudio, check_finds_no_directions


class ArrayLocalizer(LocatedModel, MetaEstimatorMixin, BaseEstimator):
    """Give a detector's events directions from an array's geometry. None needs to be labelled.

    It uses the steered response power (SRP-PHAT) of each event's time-frequency bins, or their
    intensity vectors for ambisonics. A source that moves gets a trajectory.

    Events get only what the array can tell. A pair or a line gives an azimuth in the half plane
    that it faces, which stands for the angle to its axis. A level, flat array gives no elevation.

    Parameters
    ----------
    estimator : Pipeline, or a detector that takes audio
        If it is fitted already, or needs no fitting, neither does the localizer. One that was
        trained on mono audio and takes no other gets the first channel.
    mic_positions : array of shape (n, 3), "tetrahedral" or "foa"
        Metres, in the order of the channels: x front, y left, z up. ``"foa"`` is first-order
        ambisonics in ACN/SN3D.

    Attributes
    ----------
    estimator_ : estimator
        The clone that :meth:`fit` trained.
    classes_ : array of labels
    """

    __metadata_request__score = {"sample_weight": None}  # noqa: RUF012

    def __init__(self, estimator: BaseEstimator, mic_positions: ArrayLike | str) -> None:
        self.estimator = estimator
        self.mic_positions = mic_positions

    def fit(self, X: Recordings, y: TargetsLike | None = None, **params: object) -> Self:
        """Train a clone of the detector. Directions in the labels are not used.

        Parameters
        ----------
        X : sequence of paths or Recording
            From the array, or mono.
        y : sequence of Events
        **params
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
        """
        model: BaseEstimator = self.estimator
        check_finds_no_directions(model.estimator if hasattr(model, "refit") else model)
        items = as_list(X, "X")
        self._open(items, mono=True)
        self.estimator_ = clone(model).fit(items, y, **params)
        return self

    def score(self, X: Recordings, y: TargetsLike) -> float:
        """Return the F1 of :func:`~sklearn_sed.metrics.seld_scores`.

        If `y` has no directions, it is the detector's segment-based F1.
        """
        scores = self.predict_proba(X)
        targets = check_targets(y, [item.duration for item in scores])
        if any(event.azimuth is not None for events in targets for event in events):
            return seld_scores(targets, self.decode(scores)).f1
        return segment_f1_score(targets, final_detector(self).decode(scores))

    def _checked_model(self) -> ScoresAudio:
        model = super()._checked_model()
        check_is_fitted(self)
        return model

    def __sklearn_is_fitted__(self) -> bool:
        if isinstance(detector := final_detector(self), BaseEstimator):
            try:
                check_is_fitted(detector)
            except NotFittedError:
                return False
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags
