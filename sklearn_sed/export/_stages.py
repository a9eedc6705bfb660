"""A model's stages as torch modules, which call the code that `predict` runs."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from .._corpus import Layout, level
from ..exceptions import ModelFileError
from ..runtime import Chain, Ensemble

Tensors = dict[str, torch.Tensor]


class FeatureStage(nn.Module):
    """From ``(channels, n)`` samples to some streams' ``(frames, bins, channels)``."""

    def __init__(self, chain: Chain, columns: Iterable[int]) -> None:
        super().__init__()
        self.extractors = {column: chain.extractors[column] for column in columns}

    def forward(self, samples: torch.Tensor) -> Tensors:
        mono = samples.mean(dim=0, keepdim=True)
        return {
            f"features_{k}": own.featurizer.traceable()(mono if own.averages_samples else samples)
            for k, own in self.extractors.items()
        }


class LevelStage(nn.Module):
    """From one stream's features to relative ones."""

    def __init__(self, layout: Layout, column: int) -> None:
        super().__init__()
        self.layout, self.column = layout, column

    def forward(self, values: torch.Tensor) -> Tensors:
        return level(self.layout, self.column, values)


class DetectorStage(nn.Module):
    """From ``(windows, frames)`` row numbers, and the streams on one clock, to outputs."""

    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.layout = detector.layout_
        self.module = copy.deepcopy(detector.traceable()).cpu()
        # The exporter takes more of a user's operations where it knows their sizes.
        self.length = detector.windows_.length if hasattr(detector, "module") else None

    def forward(self, frames: torch.Tensor, *streams: torch.Tensor) -> Tensors:
        windows, length = [], self.length or frames.shape[1]
        for own, values, stride in zip(
            self.layout.streams, streams, self.module.strides, strict=True
        ):
            chosen = (torch.arange(0, length, stride) + stride // 2).clamp(max=length - 1)
            values = values[frames[:, chosen]]
            values = values.reshape(-1, length, *own.mean.shape) if self.length else values
            windows.append(own.standardized(values).permute(0, 3, 1, 2))
        return self.module(windows, length)


def exportable(stages: Chain | Ensemble) -> Chain:
    """Refuse, by name, whatever has no place in an ONNX file."""
    advice = "It still works with save_model, predict and Stream."
    if not isinstance(stages, Chain):
        raise ModelFileError(
            "An EnsembleDetector can't be exported to ONNX. Export its members one by one, or "
            "train one CRNNDetector(n_networks=...)."
        )
    for part in [*(extractor.featurizer for extractor in stages.extractors), stages.detector]:
        if part.traceable() is None:
            raise ModelFileError(
                f"{type(part).__name__} can't be exported to ONNX: it doesn't compute with this "
                f"package's torch code. {advice}"
            )
    rates = {type(e.featurizer).__name__ + f" at {e.sample_rate} Hz" for e in stages.extractors}
    if len({extractor.sample_rate for extractor in stages.extractors}) > 1:
        raise ModelFileError(
            f"An ONNX file takes audio of one sample rate, but this model has "
            f"{' and '.join(sorted(rates))}. Fit it with one sample_rate for all. {advice}"
        )
    return stages
