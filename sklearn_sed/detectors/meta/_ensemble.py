"""An ensemble that averages several detectors' frame scores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ..._core import FrameScores, Label, TargetsLike, as_list, sorted_labels
from ..._utils import array_localizer, check_number, final_detector, object_array
from ...exceptions import InputError
from ...runtime import (
    SETTINGS,
    Decoding,
    EnsembleStages,
    Extractor,
    Setting,
    common_length,
    nearest_rows,
    stages_of,
)
from .._base import Detector

_RECORDINGS_AT_ONCE = 64


class EnsembleDetector(MetaEstimatorMixin, Detector):
    """The weighted mean of several detectors' frame scores, whatever their frame rates.

    Scores are interpolated to the fastest clock. Directions are those of the first member that
    has any.

    Parameters
    ----------
    estimators : list of detectors or pipelines, or of (name, estimator) pairs
        Each is given the same `X`. Wrap one that is already fitted in ``FrozenEstimator``. With
        names, a search reaches their parameters as ``name__parameter``.
    weights : list of float, optional
        By default all count alike. A change takes effect without refitting.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default the weighted mean of the
        members' settings.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default the members' mean, or 0 if any member's is.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    n_jobs : int, optional
        Members to train in parallel.

    Attributes
    ----------
    classes_ : array of labels
    estimators_ : list of fitted estimators
    """

    estimators_: list[BaseEstimator]

    def __init__(
        self,
        estimators: Sequence[BaseEstimator | tuple[str, BaseEstimator]],
        *,
        weights: Sequence[float] | None = None,
        threshold: Setting = None,
        smoothing: Setting = None,
        min_duration: Setting = None,
        min_gap: Setting = None,
        edge_level: Setting = None,
        median_filter: Setting = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.edge_level = edge_level
        self.median_filter = median_filter
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[object], y: TargetsLike) -> Self:
        """Fit a clone of each member.

        Parameters
        ----------
        X : whatever the members take
        y : sequence of Events

        Returns
        -------
        self
        """
        members = self._members()
        if not members or not all(hasattr(final_detector(m), "decode") for m in members):
            raise InputError(
                f"estimators must list detectors or pipelines, got {self.estimators!r:.200}."
            )
        if any(map(array_localizer, members)):
            raise InputError("Put the ArrayLocalizer around the ensemble, not inside it.")
        self._weights()
        fitted = Parallel(n_jobs=self.n_jobs)(delayed(clone(m).fit)(X, y) for m in members)
        classes = sorted_labels(label for member in fitted for label in member.classes_)
        self.estimators_, self.classes_ = fitted, object_array(classes)
        return self

    @property
    def localizes(self) -> bool:
        return any(final_detector(member).localizes for member in self._members())

    @property
    def default_decoding_(self) -> dict[Label, Decoding]:  # type: ignore[override]
        settings = [final_detector(member).decoding_ for member in self.estimators_]
        shares = self._shares([list(by_label) for by_label in settings])
        return {
            label: _mean_decoding(
                [s[label] for s in settings if label in s], share[[label in s for s in settings]]
            )
            for label, share in zip(self.classes_, shares.T, strict=True)
        }

    @property
    def fingerprints_(self) -> frozenset[str]:
        return frozenset().union(*(final_detector(m).fingerprints_ for m in self.estimators_))

    @property
    def source_fingerprints_(self) -> frozenset[str]:
        return frozenset().union(
            *(final_detector(m).source_fingerprints_ for m in self.estimators_)
        )

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters, and with `deep` those of named members too."""
        params = super().get_params(deep=False)
        for name, member in self._named().items() if deep else ():
            params[name] = member
            params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters; a member's name replaces that member."""
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & (named := self._named()):
            self.estimators = [(name, params.pop(name, old)) for name, old in named.items()]
        return super().set_params(**params)

    def _named(self) -> dict[str, BaseEstimator]:
        items = self.estimators if isinstance(self.estimators, list | tuple) else []
        return dict(items) if all(isinstance(item, tuple) for item in items) else {}

    def _members(self) -> list[BaseEstimator]:
        items = self.estimators if isinstance(self.estimators, list | tuple) else []
        return [item[1] if isinstance(item, tuple) else item for item in items]

    def _weights(self) -> np.ndarray:
        count = len(self.estimators)
        given = [1] * count if self.weights is None else self.weights
        weights = np.array([check_number(weight, "each weight") for weight in np.ravel(given)])
        if len(weights) != count or not weights.any():
            raise InputError(f"weights needs {count} numbers, not all 0; got {self.weights!r}.")
        return weights

    def _shares(self, classes: list[Sequence[Label]]) -> np.ndarray:
        """Return ``(members, classes)`` weights. A class that a member lacks has weight 0."""
        knows = np.array([[label in known for label in self.classes_] for known in classes])
        shares = knows * (self._weights()[:, None] + 1e-12)
        return shares / shares.sum(axis=0)

    def _scores(self, X: Iterable[object]) -> Iterator[FrameScores]:
        check_is_fitted(self, "estimators_")
        items = as_list(X, "X")
        for first in range(0, len(items), _RECORDINGS_AT_ONCE):
            batch = items[first : first + _RECORDINGS_AT_ONCE]
            results = [member.predict_proba(batch) for member in self.estimators_]
            yield from map(self._join, zip(*results, strict=True))

    def stages(self, extractors: Sequence[Extractor]) -> EnsembleStages:
        """Return the members' steps from samples to scores, for streams."""
        check_is_fitted(self, "estimators_")
        members = [stages_of(member, extractors) for member in self.estimators_]
        edges = next((m.band_edges for m in members if m.band_edges is not None), None)
        rate = max(member.frame_rate for member in members)
        return EnsembleStages(members, self._join_at, rate, tuple(self.classes_), edges)

    def _join(self, parts: tuple[FrameScores, ...]) -> FrameScores:
        rate = max(part.frame_rate for part in parts)
        ratios = [part.frame_rate / rate for part in parts]
        frames = np.arange(common_length([len(part.values) for part in parts], ratios))
        return self._join_at(parts, [frames * ratio for ratio in ratios])

    def _join_at(
        self, parts: Sequence[FrameScores], positions: Sequence[np.ndarray]
    ) -> FrameScores:
        """Return the mean of the parts, each read at these fractional frame numbers."""
        clock, classes = max(parts, key=lambda part: part.frame_rate), list(self.classes_)
        values = np.zeros((len(positions[0]), len(classes)))
        extras: dict[str, Any] = dict.fromkeys(["directions", "peaks", "levels", "band_edges"])
        all_shares = self._shares([part.classes for part in parts])
        for part, shares, at in zip(parts, all_shares, positions, strict=True):
            for label, row in zip(part.classes, part.values.T, strict=True):
                column = classes.index(label)
                values[:, column] += shares[column] * np.interp(at, np.arange(len(row)), row)
            nearest = nearest_rows(at, 1.0, len(part.values))
            if part.directions is not None and extras["directions"] is None:
                if list(part.classes) != classes:
                    raise InputError(f"The member that localizes must know all of {classes}.")
                extras["directions"] = part.directions[nearest]
                extras["peaks"] = None if part.peaks is None else part.peaks[nearest]
            if part.levels is not None and extras["levels"] is None:
                extras |= {"levels": part.levels[nearest], "band_edges": part.band_edges}
        if extras["peaks"] is not None:  # where the localizer heard nothing, it has no direction
            values *= extras["directions"].any(axis=2)
        return replace(clock, values=values.clip(0, 1), classes=tuple(classes), **extras)


def _mean_decoding(settings: list[Decoding], shares: np.ndarray) -> Decoding:
    """Average the members' settings for one class. Its band is the first member's."""
    names = (*SETTINGS, "peak_reach", "bout_weight")
    means = shares @ np.array([[getattr(each, name) for name in names] for each in settings])
    mean = settings[0]._replace(**dict(zip(names, means.tolist(), strict=True)))
    return mean if all(s.edge_level for s in settings) else mean._replace(edge_level=0.0)
