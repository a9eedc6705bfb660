"""Tracing the stages that carry a state: a causal network, and the merging of channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import torch

from .._corpus import Layout
from ..features import carried_downmix
from ..nn import CausalNetwork, JobsModule, StepModule
from ..runtime import Extractor
from ._tracing import Inputs, Tensors, trace

if TYPE_CHECKING:
    from onnx import ModelProto


class TraceableSteps:
    """The graphs of a detector whose only network is causal."""

    def __init__(self, jobs: JobsModule, layout: Layout) -> None:
        network = cast(CausalNetwork, jobs.jobs[0].network)
        self._module = StepModule(network, layout, torch.device("cpu"))

    def trace_step(self, streams: Inputs) -> ModelProto:
        """Return the graph that scores some rows of the streams from a state, for `load_onnx`."""
        steps = self._module.steps
        rows = torch.zeros(2, steps.context + 3 * steps.size, dtype=torch.int64)
        inputs = {
            "rows": (rows, {0: "windows", 1: "rows"}),
            "earlier_state": (torch.zeros(2, steps.state_size), {0: "windows"}),
        }
        return trace(self._step, self._module, {**inputs, **streams}, {0: "windows", 1: "n"})[0]

    def whole(self, n_frames: torch.Tensor, streams: Sequence[torch.Tensor]) -> Tensors:
        """Score all frames of the streams, which are on one clock, in one step."""
        steps = self._module.steps
        rows = cast(torch.Tensor, steps.frames(0, steps.stop(n_frames), n_frames, torch))
        values = self._step(rows[None], None, *streams)["values"]
        return {"values": values[0, steps.delay : steps.delay + n_frames]}

    def _step(
        self, rows: torch.Tensor, state: torch.Tensor | None, *streams: torch.Tensor
    ) -> Tensors:
        return self._module([stream[rows] for stream in streams], state)


def trace_downmix(extractor: Extractor, column: int, audio: Inputs) -> list[ModelProto]:
    """Return the graphs of a stream's `Downmix`, if it has one."""
    if not (extractor.downmix and (downmix := carried_downmix(extractor))):
        return []
    names, no_weights = [f"merged_{column}", "state"], torch.nn.Identity()

    def energy(samples: torch.Tensor) -> Tensors:
        return {f"energy_{column}": downmix.energy(samples)}

    def merge(energy: torch.Tensor, state: torch.Tensor) -> Tensors:
        return dict(zip(names, downmix.merge(energy, state), strict=True))

    by_channel = {0: "frames", 1: "channels"}
    first, outputs = trace(energy, no_weights, audio, by_channel)
    (example,) = outputs.values()
    state = torch.zeros(example.shape[1], 3, extractor.downmix.width)
    inputs: Inputs = {
        "energy": (example, by_channel),
        "earlier_state": (state, {0: "channels", 1: "rows"}),
    }
    return [first, trace(merge, no_weights, inputs, {0: "first", 1: "second"})[0]]
