"""The most accurate detector that we know, in one call."""

from __future__ import annotations

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from ..features import AdaptiveBands, YAMNetEmbedding
from ._crnn import CRNNDetector

N_NETWORKS = 3


def make_detector(
    *,
    pretrained: Any = None,
    memory: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Pipeline:
    """Return an unfitted pipeline with the steps ``features`` and ``detector``."""
    features = AdaptiveBands(memory=memory, n_jobs=n_jobs)
    if pretrained == "yamnet":
        embedding = YAMNetEmbedding(memory=memory, n_jobs=n_jobs)
        features = FeatureUnion([("bands", features), ("pretrained", embedding)])
    detector = CRNNDetector(n_networks=N_NETWORKS, memory=memory, random_state=random_state)
    return Pipeline([("features", features), ("detector", detector)])
