"""A model's stages as torch modules, which call the code that `predict` runs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import nn

from .._corpus import Layout, level
from .._utils import final_detector
from ..exceptions import ModelFileError
from ..runtime import Chain, stages_of, strided

if TYPE_CHECKING:
    from ..detectors._feature_detector import FeatureDetector

Tensors = dict[str, torch.Tensor]


class Exportable(NamedTuple):
    """A model whose every part computes with torch."""

    chain: Chain
    featurizers: list[Callable[[torch.Tensor], torch.Tensor]]
    detector: FeatureDetector
    module: Any  # from standardized windows to outputs; it has each stream's `strides`

    @property
    def window_length(self) -> int:
        """Frames in a window. For a detector that has none, any number will do."""
        return self.chain.windows.length if self.chain.windows else 32

    @property
    def users_module(self) -> nn.Module | None:
        return vars(self.detector)["module_"] if hasattr(self.detector, "module") else None


class FeatureStage(nn.Module):
    """From ``(channels, n)`` samples to some streams' ``(frames, bins, channels)``."""

    def __init__(self, model: Exportable, columns: Iterable[int]) -> None:
        super().__init__()
        self.model, self.columns = model, columns

    def forward(self, samples: torch.Tensor) -> Tensors:
        mono, features = samples.mean(dim=0, keepdim=True), {}
        for k in self.columns:
            is_mono = self.model.chain.extractors[k].averages_samples
            features[f"features_{k}"] = self.model.featurizers[k](mono if is_mono else samples)
        return features


class LevelStage(nn.Module):
    """Subtracts the background level from one stream's features."""

    def __init__(self, layout: Layout, column: int) -> None:
        super().__init__()
        self.layout, self.column = layout, column

    def forward(self, values: torch.Tensor) -> Tensors:
        return level(self.layout, self.column, values)


class DetectorStage(nn.Module):
    """From ``(windows, frames)`` row numbers, and the streams on one clock, to outputs."""

    def __init__(self, model: Exportable) -> None:
        super().__init__()
        self.layout, self.strides = model.detector.layout_, model.module.strides
        self.module = copy.deepcopy(model.module).cpu()
        # The exporter supports more of a user's operations when their sizes are fixed.
        self.length = None if model.users_module is None else model.window_length

    def forward(self, frames: torch.Tensor, *streams: torch.Tensor) -> Tensors:
        windows, length = [], self.length or frames.shape[1]
        parts = zip(self.layout.streams, streams, self.strides, strict=True)
        for stream, values, stride in parts:
            values = values[strided(frames, stride, length, torch)]
            values = values.reshape(-1, length, *stream.mean.shape) if self.length else values
            windows.append(stream.standardized(values).permute(0, 3, 1, 2))
        return self.module(windows, length)


def exportable(model: object) -> Exportable:
    """Take a model apart, and refuse by name any part that ONNX can't hold."""
    chain, detector = stages_of(model), final_detector(model)
    advice = "It still works with save_model, predict and Stream."
    if not isinstance(chain, Chain):
        raise ModelFileError(
            "An EnsembleDetector can't be exported to ONNX. Export its members one by one, or "
            "train one CRNNDetector(n_networks=...)."
        )
    traceable = []
    for part in [*(e.featurizer for e in chain.extractors if e.featurizer), detector]:
        if not hasattr(part, "traceable") or (function := part.traceable()) is None:
            raise ModelFileError(
                f"{type(part).__name__} can't be exported to ONNX: it doesn't compute with this "
                f"package's torch code. {advice}"
            )
        traceable.append(function)
    rates = {type(e.featurizer).__name__ + f" at {e.sample_rate} Hz" for e in chain.extractors}
    if len({extractor.sample_rate for extractor in chain.extractors}) > 1:
        raise ModelFileError(
            f"An ONNX file takes audio of one sample rate, but this model has "
            f"{' and '.join(sorted(rates))}. Fit it with one sample_rate for all. {advice}"
        )
    return Exportable(chain, traceable[:-1], detector, traceable[-1])
