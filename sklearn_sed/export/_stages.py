"""A model's stages as functions of tensors, which call the code that `predict` runs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch

from .._corpus import Layout, StreamLayout
from .._utils import array_localizer, final_detector
from ..detectors import PretrainedDetector
from ..exceptions import ModelFileError
from ..features import Recipe
from ..nn import JobsModule, TwoStages
from ..runtime import Chain, common_length, input_rate, nearest_rows, stages_of, strided
from ._resampling import TracedResampler
from ._steps import TraceableSteps
from ._tracing import Tensors


class TraceableModel:
    """Takes a fitted model apart, and refuses by name any part that ONNX can't hold."""

    network: Any  # a module that has `strides`, and takes standardized windows and their length

    def __init__(self, model: object) -> None:
        if array_localizer(model):
            raise ModelFileError(
                "An ArrayLocalizer can't be exported to ONNX. Export the model inside it; detect "
                "and listen then add the directions with --array."
            )
        chain, self.detector = stages_of(model), final_detector(model)
        if not isinstance(chain, Chain):
            raise ModelFileError(
                "An EnsembleDetector can't be exported to ONNX. Export its members one by one, or "
                "train one CRNNDetector(n_networks=...)."
            )
        self.chain, self.rate = chain, input_rate(chain)
        self.is_published = isinstance(self.detector, PretrainedDetector)
        self._featurizers = [self._traceable(e.featurizer) for e in chain.extractors]
        lower = {e.sample_rate for e in chain.extractors} - {self.rate}
        self._resamplers = {rate: TracedResampler(self.rate, rate) for rate in lower}
        if self.is_published:
            self.layout, self.network = _plain_layout(chain), _Unchanged()
        else:
            self.layout = self.detector.layout_
            self.network = copy.deepcopy(self._traceable(self.detector)).cpu().eval()
        self.run_network: Callable[[list[torch.Tensor], int], Tensors] = self.network
        self.stepping = TraceableSteps(self.network, self.layout) if chain.steps else None
        self.has_users_module = hasattr(self.detector, "module")
        # Of the examples' windows. Each of a published model's frames is costly.
        self.length = chain.windows.length if chain.windows else 2 if self.is_published else 32

    def _traceable(self, part: object) -> Any:
        """Return a featurizer's function of a tensor, or the detector's module."""
        if hasattr(part, "traceable") and (function := part.traceable()) is not None:
            return function
        cause = "it doesn't compute with this package's torch code"
        if self.is_published:
            part, cause = self.detector, "of the published models, only YAMNet can"
        raise ModelFileError(
            f"{type(part).__name__} can't be exported to ONNX: {cause}. It still works with "
            "save_model, predict and Stream."
        )

    def in_two_stages(self) -> tuple[Self, TwoStages]:
        """Return the model without its deferred streams, and the module that adds them."""
        stages, first = TwoStages(self.network.jobs, self.layout), copy.copy(self)
        first.layout = self.layout.of_streams(stages.early)
        first.network = first.run_network = JobsModule(stages.jobs)
        return first, stages

    def features(
        self, columns: list[int], samples: torch.Tensor, keep: torch.Tensor | None = None
    ) -> Tensors:
        """From ``(channels, n)`` samples at their rate to streams' ``(frames, bins, channels)``.

        A pretrained model can `keep` only the frames from one number up to another.
        """
        mono, features = samples.mean(dim=0, keepdim=True), {}
        part = [] if keep is None else [slice(keep[0], keep[1])]
        for k in columns:
            is_mono = self.chain.extractors[k].averages_samples
            features[f"features_{k}"] = self._featurizers[k](mono if is_mono else samples, *part)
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
        audio = {self.rate: samples} | {r: to(samples) for r, to in self._resamplers.items()}
        streams = [
            self.layout.leveled(k, *self.features([k], audio[extractor.sample_rate]).values())
            for k, extractor in enumerate(self.chain.extractors)
        ]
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


def _plain_layout(chain: Chain) -> Layout:
    """Return a layout that leaves a published model's scores as they are."""
    zeros, rate = np.zeros((len(chain.classes), 1), np.float32), chain.frame_rate
    return Layout(rate, [StreamLayout(Recipe(), rate, None, zeros, zeros + 1)])


class _Unchanged(torch.nn.Module):
    """Stands in for a network, where the features are the scores already."""

    strides = (1,)

    def forward(self, streams: Sequence[torch.Tensor], frames: int) -> Tensors:
        return {"values": streams[0][:, 0]}
