"""Sparing a pipeline the features that its fitted detector wouldn't read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np
import torch
from sklearn.pipeline import FeatureUnion, Pipeline

from .._audio import Audio
from .._core import FrameScores, TargetsLike
from .._utils import object_array, progress
from ..features import Featurizer, RecordingsLike, torch_map
from ..runtime import Chain, score_recording, stages_of


def pruned(pipeline: Pipeline) -> Pipeline:
    """Return an ordinary pipeline of the same fitted parts, without those that have no weight."""
    steps = list(pipeline.steps)
    used, (name, union) = getattr(steps[-1][1], "used_streams_", ()), steps[0]
    if not all(used) and len(steps) == 2 and isinstance(union, FeatureUnion):
        parts = union.transformer_list
        # A part that is itself a union has several streams, so the numbers wouldn't match.
        if len(parts) == len(used) and all(hasattr(part, "recipe_") for _, part in parts):
            kept = [part for part, is_used in zip(parts, used, strict=True) if is_used]
            steps[0] = name, type(union)(kept, n_jobs=union.n_jobs)
    return Pipeline(steps, **_options(pipeline))


def with_shortcuts(pipeline: Pipeline) -> Pipeline:
    """Return a pipeline that has a probe as a `PruningPipeline`, and any other as it is."""
    if not _has_probe(pipeline):
        return pipeline
    return PruningPipeline(pipeline.steps, **_options(pipeline))


def _has_probe(pipeline: Pipeline) -> bool:
    return hasattr(pipeline[-1], "plan_") and bool(pipeline[-1].plan_.pretrained_weight)


def _options(pipeline: Pipeline) -> dict[str, object]:
    return {name: value for name, value in pipeline.get_params(False).items() if name != "steps"}


class PruningPipeline(Pipeline):
    """A pipeline that runs a pretrained model only where the detector reads its embeddings.

    That is nowhere if `fit` gave it no weight, and otherwise near what the networks find.
    """

    def predict(self, X: RecordingsLike, **params: object) -> np.ndarray:
        if params or (scores := self._deferred_scores(X)) is None:
            return pruned(self).predict(X, **params)
        return object_array([self[-1].decode(each) for each in scores])

    def predict_proba(self, X: RecordingsLike, **params: object) -> np.ndarray:
        if params or (scores := self._deferred_scores(X)) is None:
            return pruned(self).predict_proba(X, **params)
        return object_array(list(scores))

    def score(self, X: RecordingsLike, y: TargetsLike | None = None, **params: object) -> float:
        return pruned(self).score(X, y, **params)

    def _deferred_scores(self, X: RecordingsLike) -> Iterator[FrameScores] | None:
        """Score the audio as a stream would; None if that saves nothing, or needs all features."""
        union, detector = self[0], self[-1]
        if len(self) != 2 or not isinstance(union, FeatureUnion) or not _has_probe(self):
            return None
        featurizers = [part for _, part in union.transformer_list]
        if (
            not detector._defers_probe()
            or not all(isinstance(part, Featurizer) and not part.memory for part in featurizers)
            or detector.source_fingerprints_  # the warning of leaks compares features
        ):
            return None
        recordings = featurizers[0]._open_unseen(X)
        for featurizer in featurizers[1:]:
            featurizer._open_unseen(recordings)
        return _scores(cast(Chain, stages_of(self)), recordings, detector.verbose)


def _scores(chain: Chain, recordings: list[Audio], verbose: int) -> Iterator[FrameScores]:
    # Users' code may not be thread-safe.
    parts = [cast(Featurizer, extractor.featurizer) for extractor in chain.extractors]
    is_ours = all(part.traceable() or getattr(part.recipe_, "sha256", None) for part in parts)
    apply, shown = torch_map() if is_ours else map, progress(recordings, "predicting", show=verbose)
    if len(recordings) >= torch.get_num_threads():
        return apply(partial(score_recording, chain), shown)
    return map(partial(score_recording, chain._replace(apply=apply)), shown)
