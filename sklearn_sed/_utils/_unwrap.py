"""Looking inside composite estimators. Their parts may be of any type, hence `Any`."""

from __future__ import annotations

import sys
from typing import Any


def unwrapped(model: Any) -> Any:
    """Return the model that a frozen estimator, a fitted search or a fitted tuner stands for."""
    if _is_instance(model, "sklearn.frozen", "FrozenEstimator"):
        return unwrapped(model.estimator)
    return unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def pipeline_steps(model: object) -> list[Any]:
    """Return the unwrapped steps of a pipeline, nested ones too. Anything else is a single step.

    An array localizer gives the steps of the model inside it.
    """
    inner = unwrapped(model)
    if hasattr(inner, "detection_model"):
        return pipeline_steps(inner.detection_model)
    steps = inner.steps if _is_instance(inner, "sklearn.pipeline", "Pipeline") else []
    used = [step for _, step in steps if step not in (None, "passthrough")]
    return [part for step in used for part in pipeline_steps(step)] or [inner]


def final_detector(model: object) -> Any:
    """Return the detector inside any pipelines, frozen estimators, searches and tuners."""
    return pipeline_steps(model)[-1]


def array_localizer(model: object) -> Any:
    """Return the array localizer that a model is or ends in, or None."""
    inner = unwrapped(model)
    if _is_instance(inner, "sklearn.pipeline", "Pipeline"):
        return array_localizer(inner.steps[-1][1])
    return inner if hasattr(inner, "detection_model") else None


def _is_instance(model: object, module: str, name: str) -> bool:
    """An ONNX model runs without scikit-learn, so don't import it."""
    return isinstance(model, getattr(sys.modules.get(module), name, ()))
