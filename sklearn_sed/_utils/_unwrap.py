"""Finding the detector inside a composite estimator."""

from __future__ import annotations

from typing import Any


def final_detector(model: Any) -> Any:
    """Unwrap pipelines, frozen estimators, searches and tuners down to the detector."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            model = model[-1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            return model
