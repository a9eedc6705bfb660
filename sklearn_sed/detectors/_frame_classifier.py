"""Detection with any scikit-learn classifier."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression

from .._corpus import Corpus, FrameReader, class_ranges, draw_frames, gather, size_of
from .._utils import RandomStateLike, check_count, draw_seeds, progress
from ..exceptions import InputError
from ..runtime import Setting
from ._framewise import FramewiseDetector


class FrameClassifierDetector(FramewiseDetector):
    """One copy of a classifier for each class, deciding frame by frame.

    It suits embeddings from a pretrained model.

    Parameters
    ----------
    estimator : classifier, optional
        Needs ``predict_proba`` or ``decision_function``. By default logistic regression.
    context : int, default=0
        Neighbouring frames on each side that the classifier also sees.
    max_frames : int or None, default=20000
        Most active, and most background, frames that a classifier is fitted to. Its scores are
        corrected for the changed balance. None uses all.
    absolute_levels : bool, default=False
        By default levels count from the background's, so a recorder's gain doesn't matter. Set it
        for calibrated audio, where loudness itself is the signal.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default they follow the
        training data. They take effect without refitting.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default 0.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    random_state : int, optional
        Also seeds a classifier that has no seed of its own.
    verbose : int, default=1
        0 is silent, 1 shows a progress bar on a terminal.

    Attributes
    ----------
    classes_ : array of labels
    estimators_ : list of classifiers
        One for each class; None for a class that was always, or never, active.
    """

    estimators_: list[BaseEstimator | None]
    offsets_: np.ndarray
    context_: int

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        context: int = 0,
        max_frames: int | None = 20_000,
        absolute_levels: bool = False,
        threshold: Setting = None,
        smoothing: Setting = None,
        min_duration: Setting = None,
        min_gap: Setting = None,
        edge_level: Setting = None,
        median_filter: Setting = None,
        random_state: RandomStateLike = None,
        verbose: int = 1,
    ) -> None:
        self.estimator = estimator
        self.context = context
        self.max_frames = max_frames
        self.absolute_levels = absolute_levels
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.edge_level = edge_level
        self.median_filter = median_filter
        self.random_state = random_state
        self.verbose = verbose

    def _learn(self, corpus: Corpus) -> dict[str, object]:
        context = check_count(self.context, "context", 0)
        limit = None if self.max_frames is None else check_count(self.max_frames, "max_frames")
        (seed,) = draw_seeds(self.random_state, 1)
        template, rng = self._template(seed), np.random.default_rng(seed)
        estimators: list[BaseEstimator | None] = []
        offsets = []
        for column in progress(range(len(corpus.classes)), "classifiers", show=self.verbose):
            ranges = [class_ranges(corpus, column, active=active) for active in (False, True)]
            sizes = np.array([size_of(part) for part in ranges])
            if not sizes.all():
                estimators.append(None)
                offsets.append(20.0 if sizes[1] else -20.0)
                continue
            drawn = [draw_frames(part, limit, rng) for part in ranges]
            rows = [gather(corpus, frames, range(-context, context + 1)) for frames in drawn]
            counts = [len(frames) for frames in drawn]
            estimators.append(clone(template).fit(np.vstack(rows), np.repeat([0, 1], counts)))
            if corpus.lacks_background[column]:  # a few examples don't say how common it is
                sizes[1] = max(sizes[1], sizes[0] // 3)
            offsets.append(np.diff(np.log(sizes / counts))[0])
        return {"estimators_": estimators, "offsets_": np.array(offsets), "context_": context}

    def _template(self, seed: int) -> BaseEstimator:
        if self.estimator is None:
            return LogisticRegression(max_iter=1000)
        if not any(hasattr(self.estimator, m) for m in ("predict_proba", "decision_function")):
            raise InputError(
                "estimator must be a classifier with predict_proba or decision_function, got "
                f"{self.estimator!r}."
            )
        template = clone(self.estimator)
        params = template.get_params()
        unseeded = [
            k for k, value in params.items() if k.endswith("random_state") and value is None
        ]
        return template.set_params(**dict.fromkeys(unseeded, seed))

    def _score_frames(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        around = np.arange(-self.context_, self.context_ + 1)
        near = (frames[:, None] + around).clip(0, reader.length - 1)
        rows = reader.vectors(near.ravel()).reshape(len(near), -1)
        odds = np.column_stack([_log_odds(estimator, rows) for estimator in self.estimators_])
        return expit(odds + self.offsets_)


def _log_odds(estimator: BaseEstimator | None, rows: np.ndarray) -> np.ndarray:
    if estimator is None:
        return np.zeros(len(rows))
    if hasattr(estimator, "predict_proba"):
        return logit(estimator.predict_proba(rows)[:, 1])
    return estimator.decision_function(rows)
