"""Taking a fitted estimator apart, without importing scikit-learn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._utils import final_detector
from ..exceptions import InputError
from ._stages import Chain, Ensemble, Extractor


def stages_of(model: Any, extractors: Sequence[Extractor] = ()) -> Chain | Ensemble:
    """Describe a model. `extractors` are those of the pipeline that it is the end of."""
    model = _unwrapped(model)
    if steps := _steps(model):
        for step in steps[:-1]:
            extractors = _extractors(step, extractors)
        return stages_of(steps[-1], extractors)
    if not hasattr(model, "stages"):
        raise InputError(
            f"Expected a fitted pipeline that ends in a detector, got {model!r:.80}. Open a "
            "model file with load_model or load_onnx."
        )
    return model.stages(extractors)


def detector_of(model: Any) -> Any:
    """Return whatever holds the decoding settings."""
    return model if hasattr(type(model), "stages") else final_detector(model)


def _extractors(step: Any, earlier: Sequence[Extractor]) -> list[Extractor]:
    step = _unwrapped(step)
    if steps := _steps(step):
        for part in steps:
            earlier = _extractors(part, earlier)
        return list(earlier)
    if not earlier and hasattr(step, "transformer_list"):
        parts = [part for _, part in step.transformer_list if part != "drop"]
        return [extractor for part in parts for extractor in _extractors(part, ())]
    if earlier or not hasattr(step, "extractor"):
        raise InputError(
            f"The step {type(step).__name__} can be neither streamed nor exported, since it isn't "
            "known how much audio it needs. Do its work in a subclass of Featurizer."
        )
    return [step.extractor()]


def _steps(model: Any) -> list[Any]:
    return [step for _, step in getattr(model, "steps", []) if step not in (None, "passthrough")]


def _unwrapped(model: Any) -> Any:
    """Look inside searches and tuners. A frozen estimator passes every attribute through."""
    while hasattr(model, "best_estimator_"):
        model = model.best_estimator_
    return model
