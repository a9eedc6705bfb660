"""What the detectors that learn from features share: checks, calibration and the leak warning."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Self, TypeVar

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from .._core import (
    Features,
    FeaturesLike,
    FrameScores,
    Label,
    Streams,
    TargetsLike,
    check_streams,
    fingerprint,
    name_of,
)
from .._corpus import Corpus, FrameReader, Layout, Timing, blocks, build_corpus
from .._utils import object_array, progress
from ..exceptions import InputError, LeakageWarning
from ..runtime import (
    Chain,
    Decoding,
    Extractor,
    Leveler,
    Outputs,
    Windows,
    to_frame_scores,
)
from ._base import Detector
from ._calibration import calibrate, sample_excerpts

FEWEST_FRAMES = 10
T = TypeVar("T")
# From a reader for each window, and ``(windows, length)`` frame numbers, to outputs.
ScoreWindows = Callable[[list[FrameReader], np.ndarray], Outputs]


class FeatureDetector(Detector):
    """Base class. A detector adds `_learn` and `_outputs`."""

    _level_lags: tuple[int, ...] = ()  # as in Normalization
    # Whether its scores are probabilities, and not merely a ranking.
    _gives_probabilities = False
    absolute_levels: bool
    verbose: int
    layout_: Layout
    # Which of the streams given to fit it reads, if not all. `layout_` has only those.
    used_streams_: Sequence[bool] = ()
    fingerprints_: frozenset[str]
    source_fingerprints_: frozenset[str]

    def _learn(self, corpus: Corpus) -> dict[str, object]:
        """Train, and return the fitted attributes without setting any."""
        raise NotImplementedError

    def _outputs(self, readers: Iterable[FrameReader]) -> Iterator[Outputs]:
        """Yield each recording's frame-wise fields of `FrameScores`."""
        raise NotImplementedError

    def _runner(self) -> tuple[ScoreWindows, Windows | None, int]:
        """Return, for streams, the function that scores frames and the context that it needs.

        A network has windows. Any other detector has a number of frames on either side.
        """
        raise NotImplementedError

    def _check_labels(self, corpus: Corpus) -> None:
        """Refuse, or warn of, the kinds of label that this detector can't use."""

    def _default_decoding(self, timing: Timing) -> Decoding:
        return Decoding(
            threshold=0.5,
            smoothing=min(timing.typical / 2, timing.short_gap, 1.0),
            min_duration=min(timing.short / 4, 0.25),
            min_gap=min(timing.typical / 4, timing.short_gap / 2, 0.5),
            peak_reach=min(1.25 * timing.typical, 2.0),
        )

    def _defaults(self, corpus: Corpus) -> dict[Label, Decoding]:
        """Return each class's decoding before calibration."""
        defaults = list(map(self._default_decoding, corpus.timings))
        for column, bands in enumerate(corpus.bands):
            limits = {"low_frequency": bands.low, "high_frequency": bands.high}
            defaults[column] = defaults[column]._replace(**limits)
        return dict(zip(corpus.classes, defaults, strict=True))

    def _source(self) -> FeatureDetector | None:
        """The fitted detector that training starts from, if any."""
        return None

    def _ancestors(self, corpus: Corpus) -> list[FeatureDetector]:
        """Return the fitted detectors whose training data this fit will have learned from."""
        return [source] if (source := self._source()) else []

    def fit(self, X: FeaturesLike, y: TargetsLike) -> Self:
        """Learn the classes in `y`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
            What a featurizer or a union of featurizers returns.
        y : sequence of Events
            For each recording, :class:`~sklearn_sed.Events` or anything that converts to it;
            None if nothing is known.

        Returns
        -------
        self
        """
        return self._fit(self._corpus(X, y), self._learn)

    def _corpus(self, X: FeaturesLike, y: TargetsLike) -> Corpus:
        return build_corpus(X, y, absolute_levels=self.absolute_levels, lags=self._level_lags)

    def _fit(
        self,
        corpus: Corpus,
        learn: Callable[[Corpus], dict[str, object]],
        also_seen: Iterable[Streams] = (),
    ) -> Self:
        ancestors = self._ancestors(corpus)
        self._check_labels(corpus)
        _warn_of_scarce_classes(corpus)
        defaults = self._defaults(corpus)
        self._decoding(defaults)  # a bad value should fail now, not after training
        seen = frozenset(map(fingerprint, [*corpus.rows, *also_seen]))
        inherited = frozenset().union(
            *(d.fingerprints_ | d.source_fingerprints_ for d in ancestors)
        )
        fitted = copy.copy(self)
        fitted.__dict__.update(
            classes_=object_array(corpus.classes),
            layout_=corpus.layout,
            default_decoding_=defaults,
            fingerprints_=seen,
            source_fingerprints_=inherited - seen,
        )
        fitted.__dict__.update(learn(corpus))
        columns = fitted._used(range(len(corpus.layout.streams)))
        fitted.layout_ = fitted.layout_.of_streams(columns)
        fitted._calibrate(corpus.of_streams(columns))
        # One update at the very end: an interrupted fit leaves the estimator as it was.
        self.__dict__.update(vars(fitted))
        return self

    def _used(self, streams: Sequence[T]) -> list[T]:
        """Drop the streams that it ignores, unless a pruned pipeline has already."""
        is_whole = len(streams) == len(self.used_streams_)
        return list(compress(streams, self.used_streams_) if is_whole else streams)

    def _calibrate(self, corpus: Corpus) -> None:
        excerpts = sample_excerpts(corpus)
        outputs = self._activity([excerpt.reader for excerpt in excerpts])
        self.default_decoding_ = calibrate(
            self.default_decoding_,
            excerpts,
            list(outputs),
            log_odds=self.smooths_log_odds,
            probabilities=self._gives_probabilities,
        )

    def _activity(self, readers: Iterable[FrameReader]) -> Iterator[np.ndarray]:
        return (outputs["values"] for outputs in self._outputs(readers))

    def _scores(self, X: FeaturesLike) -> Iterator[FrameScores]:
        check_is_fitted(self)
        rows, layout = [tuple(self._used(row)) for row in check_streams(X)], self.layout_
        readers, check_content = [], layout.content_check
        for index, streams in enumerate(rows):
            layout.check(streams, index)
            readers.append(layout.open(streams))
            if check_content:
                check_content(readers[-1].sampled_levels(), name_of(streams, index))
        self._warn_of_leaks(rows)
        edges = None if layout.level_stream is None else layout.band_edges
        shown = progress(readers, "predicting", show=self.verbose)
        for outputs, reader in zip(self._outputs(shown), readers, strict=True):
            if edges is not None:
                parts = [reader.band_levels(b).astype(np.float16) for b in blocks(reader.length)]
                outputs["levels"] = np.concatenate(parts)
            duration = reader.streams[0].duration
            yield to_frame_scores(outputs, layout.frame_rate, self.classes_, duration, edges)

    def stages(self, extractors: Sequence[Extractor]) -> Chain:
        """Return the steps from these featurizers to scores, for streams and export."""
        check_is_fitted(self)
        layout, (run, windows, context) = self.layout_, self._runner()
        if not (extractors := self._used(extractors)):
            raise InputError(f"{type(self).__name__} has no featurizer. Pass the whole Pipeline.")
        layout.check(tuple(map(_features_of_silence, extractors)), 0)
        pairs = zip(extractors, layout.streams, strict=True)
        return Chain(
            [e._replace(bandwidth=max(e.bandwidth, s.bandwidth)) for e, s in pairs],
            [Leveler(s.reach, partial(layout.leveled, k)) for k, s in enumerate(layout.streams)],
            lambda streams, frames: run([layout.open_leveled(streams)] * len(frames), frames),
            windows,
            context,
            layout.frame_rate,
            tuple(self.classes_),
            None if layout.level_stream is None else layout.band_edges,
            layout.content_check,
        )

    def traceable(self) -> torch.nn.Module | None:
        """Return the torch module that scores standardized windows, if any, for export."""
        return None

    def _warn_of_leaks(self, rows: list[Streams]) -> None:
        seen = self.source_fingerprints_
        leaked = [name_of(s, i) for i, s in enumerate(rows) if seen and fingerprint(s) in seen]
        if leaked:
            warnings.warn(
                f"The transfer source, or the fit before a warm start, was trained on "
                f"{len(leaked)} of these recordings, such as {leaked[0]}. Scores on them leak and "
                "are too good: train it on other recordings.",
                LeakageWarning,
                stacklevel=4,
            )


def _features_of_silence(extractor: Extractor) -> Features:
    assert extractor.featurizer is not None
    recipe = extractor.featurizer.recipe_
    values = extractor.compute(np.zeros((recipe.n_channels or 1, recipe.hop_length), np.float32))
    return Features(np.nan_to_num(values), recipe.frame_rate, origin="the pipeline", recipe=recipe)


def _warn_of_scarce_classes(corpus: Corpus) -> None:
    counts = zip(corpus.classes, corpus.active_frames, corpus.tagged, strict=True)
    scarce = {label: int(n) for label, n, tagged in counts if n < FEWEST_FRAMES and not tagged}
    if scarce:
        warnings.warn(
            f"These classes have too few training frames to be learned: {scarce}. Label more of "
            "them or, if their events are brief, shorten hop_duration.",
            stacklevel=4,
        )
