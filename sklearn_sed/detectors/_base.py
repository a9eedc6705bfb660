"""What all detectors share: checks, decoding, scoring and the leak warning."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._core import (
    Events,
    FrameScores,
    Label,
    Streams,
    as_list,
    check_streams,
    check_targets,
    in_time_order,
    name_of,
)
from .._utils import check_number, object_array, progress
from ..exceptions import InputError, LeakageWarning
from ..metrics import segment_f1_score
from ..runtime import Decoding, decode_class
from ._corpus import Corpus, Timing, build_corpus, fingerprint
from ._layout import Layout


class Detector(BaseEstimator):
    """Base class. A detector adds `_learn` and `_frame_scores`."""

    _smooths_log_odds = False
    # With metadata routing on, Pipeline.score offers sample_weight even when there is none.
    __metadata_request__score = {"sample_weight": None}  # noqa: RUF012
    _localizes = False
    threshold: Any
    smoothing: Any
    min_duration: Any
    min_gap: Any
    verbose: int
    classes_: np.ndarray
    layout_: Layout
    default_decoding_: dict[Label, Decoding]
    fingerprints_: frozenset[str]
    source_fingerprints_: frozenset[str]

    def _learn(self, corpus: Corpus) -> dict[str, Any]:
        """Train, and return the fitted attributes without setting any."""
        raise NotImplementedError

    def _frame_scores(self, streams: Streams) -> tuple[np.ndarray, np.ndarray | None]:
        """Return one recording's scores and, if the detector localizes, its directions."""
        raise NotImplementedError

    def _default_decoding(self, timing: Timing) -> Decoding:
        return Decoding(
            threshold=0.5,
            smoothing=min(timing.typical / 2, timing.short_gap, 1.0),
            min_duration=min(timing.short / 4, 0.25),
            min_gap=min(timing.typical / 4, timing.short_gap / 2, 0.5),
        )

    def _source(self) -> Detector | None:
        """The fitted detector that training starts from, if any."""
        return None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes in `y`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
            What a featurizer or a union of featurizers returns.
        y : sequence of Events
            For each recording, :class:`~sklearn_sed.Events` or anything that converts to it.

        Returns
        -------
        self
        """
        source = self._source()
        corpus = build_corpus(X, y)
        if self._localizes:
            corpus.require_directions(type(self).__name__)
        defaults = dict(
            zip(corpus.classes, map(self._default_decoding, corpus.timings), strict=True)
        )
        self._decoding(defaults)  # a bad value should fail now, not after training
        own = frozenset(map(fingerprint, corpus.rows))
        inherited = source.fingerprints_ | source.source_fingerprints_ if source else frozenset()
        # One update at the very end: an interrupted fit leaves the estimator as it was.
        self.__dict__.update(
            self._learn(corpus),
            classes_=object_array(corpus.classes),
            layout_=corpus.layout,
            default_decoding_=defaults,
            fingerprints_=own,
            source_fingerprints_=inherited - own,
        )
        return self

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
        return object_array(list(self._iterate_scores(X)))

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
        return object_array([self._decode(item, settings) for item in self._iterate_scores(X)])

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

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
        y : sequence of Events

        Returns
        -------
        float
        """
        return segment_f1_score(check_targets(y, check_streams(X)), self.predict(X))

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
        events = []
        for column, label in enumerate(scores.classes):
            events += decode_class(scores, column, settings[label], log_odds=self._smooths_log_odds)
        return in_time_order(events)

    def _iterate_scores(self, X: Any) -> Iterator[FrameScores]:
        check_is_fitted(self)
        rows = check_streams(X)
        for index, streams in enumerate(rows):
            self.layout_.check(streams, index)
        self._warn_of_leaks(rows)
        for streams in progress(rows, "predicting", show=self.verbose):
            values, directions = self._frame_scores(streams)
            clock = streams[0]
            yield FrameScores(
                values, clock.frame_rate, tuple(self.classes_), clock.duration, directions
            )

    def _warn_of_leaks(self, rows: list[Streams]) -> None:
        seen = self.source_fingerprints_
        leaked = [name_of(s, i) for i, s in enumerate(rows) if seen and fingerprint(s) in seen]
        if leaked:
            warnings.warn(
                f"The transfer source was trained on {len(leaked)} of these recordings, such as "
                f"{leaked[0]}. Scores on them leak and are too good: train the source on other "
                "recordings.",
                LeakageWarning,
                stacklevel=4,
            )

    def __sklearn_tags__(self) -> Any:
        # No estimator type: as a classifier, halving search would try to stratify y.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
