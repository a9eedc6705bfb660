"""A model's stages as functions of tensors, which call the code that `predict` runs."""

from __future__ import annotations

import copy
from typing import Any

import torch

from .._utils import array_localizer, final_detector
from ..exceptions import ModelFileError
from ..runtime import Chain, common_length, nearest_rows, stages_of, strided
from ._steps import TraceableSteps
from ._tracing import Tensors


class TraceableModel:
    """Takes a fitted model apart, and refuses by name any part that ONNX can't hold."""

    def __init__(self, model: object) -> None:
        if array_localizer(model):
            raise ModelFileError(
                "An ArrayLocalizer can't be exported to ONNX. Export the model inside it; detect "
                "and listen then add the directions with --array."
            )
        chain, self.detector = stages_of(model), final_detector(model)
        advice = "It still works with save_model, predict and Stream."
        if not isinstance(chain, Chain):
            raise ModelFileError(
                "An EnsembleDetector can't be exported to ONNX. Export its members one by one, or "
                "train one CRNNDetector(n_networks=...)."
            )
        functions: list[Any] = []  # each featurizer's function, then the detector's module
        for part in [*(e.featurizer for e in chain.extractors if e.featurizer), self.detector]:
            if not hasattr(part, "traceable") or (function := part.traceable()) is None:
                raise ModelFileError(
                    f"{type(part).__name__} can't be exported to ONNX: it doesn't compute with "
                    f"this package's torch code. {advice}"
                )
            functions.append(function)
        rates = {type(e.featurizer).__name__ + f" at {e.sample_rate} Hz" for e in chain.extractors}
        if len({extractor.sample_rate for extractor in chain.extractors}) > 1:
            raise ModelFileError(
                f"An ONNX file takes audio of one sample rate, but this model has "
                f"{' and '.join(sorted(rates))}. Fit it with one sample_rate for all. {advice}"
            )
        self.chain, self.layout, self._featurizers = chain, self.detector.layout_, functions[:-1]
        self.network = self.run_network = copy.deepcopy(functions[-1]).cpu().eval()
        self.stepping = TraceableSteps(self.network, self.layout) if chain.steps else None
        self.has_users_module = hasattr(self.detector, "module")
        self.length = chain.windows.length if chain.windows else 32  # of the examples' windows

    def features(self, columns: list[int], samples: torch.Tensor) -> Tensors:
        """From ``(channels, n)`` samples to some streams' ``(frames, bins, channels)``."""
        mono, features = samples.mean(dim=0, keepdim=True), {}
        for k in columns:
            is_mono = self.chain.extractors[k].averages_samples
            features[f"features_{k}"] = self._featurizers[k](mono if is_mono else samples)
        return features

    def window_outputs(self, frames: torch.Tensor, *streams: torch.Tensor) -> Tensors:
        """From ``(windows, length)`` frame numbers, and the streams on one clock, to outputs."""
        # The exporter supports more of a user's operations when their sizes are fixed.
        windows, length = [], self.length if self.has_users_module else frames.shape[1]
        for k, stream in enumerate(self.layout.streams):
            values = streams[k][strided(frames, self.network.strides[k], length, torch)]
            if self.has_users_module:
                values = values.reshape(-1, length, *stream.mean.shape)
            windows.append(stream.standardized(values).permute(0, 3, 1, 2))
        outputs = self.run_network(windows, length)
        if (column := self.layout.silence_stream) is not None:
            is_audible = self.layout.streams[column].is_audible(streams[column])
            outputs["values"] = outputs["values"] * is_audible[frames][..., None]
        return outputs

    def frame_scores(self, samples: torch.Tensor) -> Tensors:
        """All stages: what `predict_proba` computes for samples at the model's rate."""
        features = self.features(list(range(len(self._featurizers))), samples)
        streams = [self.layout.leveled(k, values) for k, values in enumerate(features.values())]
        counts = [torch.as_tensor(stream["values"].shape[0]) for stream in streams]
        count = common_length(counts, self.layout.ratios, torch)
        frames, values = torch.arange(count), []  # type: ignore[call-overload]
        levels: Tensors = {}
        for stream, ratio, n_rows in zip(streams, self.layout.ratios, counts, strict=True):
            rows = nearest_rows(frames, ratio, n_rows, torch)
            values.append(stream.pop("values")[rows])
            levels |= {name: part[rows] for name, part in stream.items()}
        if (windows := self.chain.windows) is None and self.stepping:
            outputs = self.stepping.whole(count, values)
        elif windows is None:
            outputs = {name: v[0] for name, v in self.window_outputs(frames[None], *values).items()}
        else:
            numbers = torch.arange(windows.count(count))  # type: ignore[call-overload]
            outputs = self.window_outputs(windows.frames(numbers, count, torch), *values)
            outputs = windows.average(outputs, frames, count, xp=torch)
        return {"scores": outputs.pop("values").clip(0, 1), **outputs, **levels}
