"""Describing a fitted estimator as stages, without importing scikit-learn."""

from __future__ import annotations

from collections.abc import Sequence

from .._utils import pipeline_steps
from ..exceptions import InputError
from ._stages import Extractor, Stages


def stages_of(model: object, extractors: Sequence[Extractor] = ()) -> Stages:
    """Describe a model. `extractors` are those of an outer pipeline that ends in it."""
    *featurizers, detector = pipeline_steps(model)
    extractors = _extractors(featurizers, extractors)
    if not hasattr(detector, "stages"):
        raise InputError(
            f"Expected a fitted pipeline that ends in a detector, got {detector!r:.80}. Open a "
            "model file with load_model or load_onnx."
        )
    return detector.stages(extractors)


def _extractors(steps: Sequence[object], extractors: Sequence[Extractor]) -> Sequence[Extractor]:
    for step in steps:
        if not extractors and hasattr(step, "transformer_list"):
            parts = [pipeline_steps(part) for _, part in step.transformer_list if part != "drop"]
            extractors = [extractor for part in parts for extractor in _extractors(part, ())]
        elif not extractors and hasattr(step, "extractor"):
            extractors = [step.extractor()]
        else:
            raise InputError(
                f"The step {type(step).__name__} can be neither streamed nor exported, since it "
                "isn't known how much audio it needs. Do its work in a subclass of Featurizer."
            )
    return extractors
