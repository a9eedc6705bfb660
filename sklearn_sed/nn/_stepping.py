"""Running causal networks a chunk of frames at a time: for `predict`, streams and export alike."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from .._corpus import FrameReader, Layout
from ..features import torch_map
from ..runtime import Outputs, StepRunner, Steps
from .networks import CausalNetwork, State, move
from .tasks import Tensors


class StepModule(nn.Module):
    """Standardizes the next frames, and scores them from a state."""

    def __init__(self, network: CausalNetwork, layout: Layout, device: torch.device) -> None:
        super().__init__()
        if device.type != "cpu":
            network = cast(CausalNetwork, move(copy.deepcopy(network), device))
        self.network, self.layout, self.device = network, layout, device
        size, delay = network.time_pool, network.delay * network.time_pool
        lags = [lag for s in layout.streams if s.normalization for lag in s.normalization.lags]
        context, memory = max([delay, *lags]), network.memory * size
        self.steps = Steps(size, delay, context, 0, memory, network.period * size)
        with torch.inference_mode():
            example = [torch.zeros(1, context + size, *shape) for shape in layout.shapes]
            self.steps = self.steps._replace(state_size=self(example, None)["state"].shape[1])

    def forward(self, streams: Sequence[Tensor], earlier: Tensor | None) -> Tensors:
        """From ``(windows, context + n, bins, channels)`` features to ``values`` and ``state``."""
        size, delay, context, *_ = self.steps
        inputs = [
            layout.standardized(values)[:, context:].permute(0, 3, 1, 2).to(self.device)
            for layout, values in zip(self.layout.streams, streams, strict=True)
        ]
        audible = None
        if (column := self.layout.silence_stream) is not None:
            audible = self.layout.streams[column].is_audible(streams[column]).to(self.device)
        state = State(None if earlier is None else earlier.to(self.device))
        logits = self.network.step(inputs, state, None if audible is None else audible[:, context:])
        count = inputs[0].shape[2]
        values = logits.sigmoid()[:, :, None].expand(-1, -1, size, -1).flatten(1, 2)[:, :count]
        if audible is not None:
            values = values * audible[:, context - delay :, None][:, :count]
        return {"values": values, "state": state.packed()}

    def run(self, streams: Sequence[np.ndarray], state: np.ndarray) -> Outputs:
        """The same for arrays."""
        with torch.inference_mode():
            outputs = self(list(map(torch.from_numpy, streams)), torch.from_numpy(state))
        return {name: values.cpu().numpy() for name, values in outputs.items()}

    def run_rows(self, streams: list[np.ndarray], rows: np.ndarray, state: np.ndarray) -> Outputs:
        """The same for ``(windows, context + n)`` rows of whole streams."""
        return self.run([stream[rows] for stream in streams], state)


def predict_steps(
    network: CausalNetwork, readers: Iterable[FrameReader], device: torch.device
) -> Iterator[Outputs]:
    """Yield each recording's frame scores."""
    readers = iter(readers)
    if (first := next(readers, None)) is None:
        return
    module, columns = StepModule(network, first.layout, device), range(len(first.streams))

    def predict(reader: FrameReader) -> Outputs:
        def score(frames: np.ndarray, state: np.ndarray) -> Outputs:
            return module.run([reader.take(k, frames[0])[None] for k in columns], state)

        return StepRunner(module.steps).advance(score, reader.length, last=True)

    yield from (torch_map() if device.type == "cpu" else map)(predict, chain([first], readers))
