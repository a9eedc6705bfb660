"""Tracing a causal network that carries its state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import torch

from .._corpus import Layout
from ..nn import CausalNetwork, JobsModule, StepModule
from ._tracing import Axes, Tensors, trace

if TYPE_CHECKING:
    from onnx import ModelProto


class TraceableSteps:
    """The graphs of a detector whose only network is causal."""

    def __init__(self, jobs: JobsModule, layout: Layout) -> None:
        network = cast(CausalNetwork, jobs.jobs[0].network)
        self._module = StepModule(network, layout, torch.device("cpu"))

    def trace_step(self, streams: Mapping[str, tuple[torch.Tensor, Axes]]) -> ModelProto:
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
