"""Leaving out of a pipeline the featurizers whose streams the fitted detector ignores."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline

from .._core import TargetsLike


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
    return Pipeline(steps, **{k: v for k, v in pipeline.get_params(False).items() if k != "steps"})


class PruningPipeline(Pipeline):
    """A pipeline that doesn't run a pretrained model to which `fit` gave no weight."""

    def predict(self, X: Iterable[object], **params: object) -> np.ndarray:
        return pruned(self).predict(X, **params)

    def predict_proba(self, X: Iterable[object], **params: object) -> np.ndarray:
        return pruned(self).predict_proba(X, **params)

    def score(self, X: Iterable[object], y: TargetsLike | None = None, **params: object) -> float:
        return pruned(self).score(X, y, **params)
