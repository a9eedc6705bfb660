"""A detector that chooses its decoding parameters by cross-validation."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import BaseCrossValidator, GroupKFold, KFold, check_cv
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ..._core import Events, FrameScores, TargetsLike, as_list, to_events
from ..._utils import check_choice, check_count, final_detector, object_array
from ...exceptions import InputError
from ...metrics import SCENARIOS, psds_scorer, sed_scorers, seld_scorers
from ._tuning import DecodingSearch, as_params

Groups = Sequence[object] | np.ndarray | None


class TunedDetectorCV(MetaEstimatorMixin, BaseEstimator):
    """Pick each class's threshold, smoothing and durations from out-of-fold frame scores.

    The detector is trained once a fold and once on all data, however many candidates there are.
    A change is kept only if its gain stands out from the variation between recordings, and
    rare classes only follow the changes made to all classes.

    Parameters
    ----------
    estimator : detector, or Pipeline that ends in one
    scoring : scorer or str, optional
        A scorer; a key of :func:`~sklearn_sed.metrics.sed_scorers`
        (:func:`~sklearn_sed.metrics.seld_scorers` for a detector that localizes); or ``"psds1"``
        or ``"psds2"``, for :func:`~sklearn_sed.metrics.psds_scorer`. By default ``"f1"``. A scorer
        of ``predict_proba`` is given the post-processed scores, and leaves the threshold as it is.
    cv : int or splitter, default=4
        A number of folds respects `groups` if they are given to :meth:`fit`.
    n_jobs : int, optional
        Folds to train in parallel.

    Attributes
    ----------
    best_estimator_ : estimator
        Fitted on all data, with the chosen parameters.
    best_params_ : dict
        For each decoding parameter, a dict by label.
    best_score_, default_score_ : float
        Pooled out-of-fold scores after and before tuning. The first is optimistic.
    classes_ : array of labels
    """

    # With metadata routing switched on, groups arrive without a set_fit_request call.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    __metadata_request__score = {"sample_weight": None}  # noqa: RUF012

    def __init__(
        self,
        estimator: BaseEstimator,
        scoring: str | Callable[..., float] | None = None,
        cv: int | BaseCrossValidator | None = 4,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[object], y: TargetsLike, groups: Groups = None) -> Self:
        """Train on each fold and on all data, then tune.

        Parameters
        ----------
        X : whatever `estimator` takes
        y : sequence of Events
        groups : sequence, optional
            Recordings of one group stay in one fold.

        Returns
        -------
        self
        """
        if not hasattr(final_detector(self.estimator), "decode"):
            raise InputError(
                f"estimator must be a detector or a Pipeline ending in one, got {self.estimator!r}."
            )
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        items, labels = object_array(as_list(X, "X")), object_array(as_list(y, "y"))
        scorer = self._scorer()
        splits = self._splits(len(items), groups)
        # This fit comes first, since it checks the data. Cloning a frozen detector doesn't copy it.
        fitted = copy.deepcopy(clone(self.estimator).fit(items, labels))
        targets = object_array([to_events(item, "y") for item in labels])
        if not any(len(each.reviewed_for(c)) for each in targets for c in fitted.classes_):
            raise InputError(
                "These labels say nowhere that a class is absent, so no false alarm would count, "
                "and tuning would detect everything. Review some spans or detections first."
            )
        splits = [(train, test) for train, test in splits if any(e.labels for e in targets[train])]
        folds = Parallel(n_jobs=self.n_jobs)(
            delayed(_held_out_scores)(clone(self.estimator), items, targets, train, test)
            for train, test in splits
        )
        detector = final_detector(fitted)
        search = DecodingSearch(
            [scores for fold in folds for scores in fold],
            [events for _, test in splits for events in targets[test]],
            detector,
            scorer,
        )
        default_score, best = search.score(), search.run()
        params = as_params(best)
        detector.set_params(**params)
        self.__dict__.update(
            best_estimator_=fitted,
            best_params_=params,
            best_score_=search.score(),
            default_score_=default_score,
            classes_=detector.classes_,
        )
        return self

    def predict(self, X: Iterable[object]) -> np.ndarray:
        """Return the :class:`~sklearn_sed.Events` of each recording."""
        return self._fitted().predict(X)

    def predict_proba(self, X: Iterable[object]) -> np.ndarray:
        """Return the :class:`~sklearn_sed.FrameScores` of each recording."""
        return self._fitted().predict_proba(X)

    def decode(self, scores: FrameScores | Iterable[FrameScores]) -> Events | np.ndarray:
        """Turn frame scores into events with the tuned parameters."""
        return final_detector(self._fitted()).decode(scores)

    def postprocess(self, scores: FrameScores | Iterable[FrameScores]) -> FrameScores | np.ndarray:
        """Apply the tuned parameters, except the threshold, to frame scores."""
        return final_detector(self._fitted()).postprocess(scores)

    def score(self, X: Iterable[object], y: TargetsLike) -> float:
        """Return the detector's default F1 score."""
        return self._fitted().score(X, y)

    @property
    def localizes(self) -> bool:
        """Whether its events have directions."""
        return final_detector(self.estimator).localizes

    def _fitted(self) -> BaseEstimator:
        check_is_fitted(self)
        return vars(self)["best_estimator_"]

    def _scorer(self) -> Callable[..., float]:
        if callable(self.scoring):
            return self.scoring
        scorers = seld_scorers() if self.localizes else sed_scorers()
        scorers |= {name: psds_scorer(name) for name in SCENARIOS}
        check_choice(self.scoring or "f1", "scoring", scorers)
        return scorers[self.scoring or "f1"]

    def _splits(self, count: int, groups: Groups) -> list[tuple[np.ndarray, np.ndarray]]:
        samples = np.arange(count)
        if groups is not None and len(groups) != count:
            raise InputError(f"groups has {len(groups)} entries for {count} recordings.")
        if self.cv is None or isinstance(self.cv, int | np.integer):
            available = count if groups is None else len(set(groups))
            if available < 2:
                raise InputError("Tuning needs at least two recordings, in two groups.")
            folds = min(check_count(self.cv or 4, "cv", 2), available)
            splitter = KFold(folds) if groups is None else GroupKFold(folds)
        else:
            splitter = check_cv(self.cv)
        splits = list(splitter.split(samples, groups=groups))
        if groups is not None:
            names = np.asarray(groups)
            if any(set(names[train]) & set(names[test]) for train, test in splits):
                raise InputError(
                    f"cv={self.cv!r} puts one group on both sides of a split. Use a number of "
                    "folds, or a group splitter such as GroupKFold."
                )
        return splits

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags


def _held_out_scores(
    estimator: BaseEstimator,
    items: np.ndarray,
    targets: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
) -> np.ndarray:
    return estimator.fit(items[train], targets[train]).predict_proba(items[test])
