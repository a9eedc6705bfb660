"""Running a cascade in two stages, so that embeddings are computed only where its probe reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from .._corpus import Layout
from ..runtime import Chain, Deferred, strided
from ._inference import Job, on_device, window_runner
from .networks import Cascade, Network, to_frames
from .tasks import Task, Tensors


class TwoStages(nn.Module):
    """Splits jobs whose first has a probe.

    `jobs` read the streams in `early` of the layout, and say where those in `late` are needed.
    Calling the module then gives the scores with the probe.
    """

    def __init__(self, jobs: Sequence[Job], layout: Layout) -> None:
        super().__init__()
        self.cascade, self.layout = cast(Cascade, jobs[0].network), layout
        columns = jobs[0].columns
        self.late = [columns[k] for k in self.cascade.probe_columns]
        self.early = [k for k in range(len(layout.streams)) if k not in self.late]
        networks = _Networks(self.cascade)
        first = Job(networks, _Screening(), [columns[k] for k in networks.columns])
        self.jobs = [
            job._replace(columns=[self.early.index(k) for k in job.columns])
            for job in (first, *jobs[1:])
        ]

    def forward(self, logits: Tensor, frames: Tensor, *streams: Tensor) -> Tensors:
        """From the first stage's logits, and ``(windows, length)`` rows of the late streams."""
        cascade, length, windows = self.cascade, frames.shape[1], []
        for k, column, stream in zip(cascade.probe_columns, self.late, streams, strict=True):
            values = stream[strided(frames, cascade.strides[k], length, torch)]
            values = self.layout.streams[column].standardized(values)
            windows.append(values.permute(0, 3, 1, 2).to(logits.device))
        joined = cascade.with_probe(logits[:, :: cascade.time_pool], *windows)
        return {"values": to_frames(cascade, joined, length).sigmoid()}


def in_two_stages(chain: Chain, jobs: Sequence[Job], layout: Layout, device: torch.device) -> Chain:
    """Return a chain that leaves the probe's streams until the networks ask for them."""
    stages = TwoStages(on_device(jobs, device), layout)
    early, run = layout.of_streams(stages.early), window_runner(stages.jobs, device)

    def screen(streams: list[np.ndarray], frames: np.ndarray) -> dict[str, np.ndarray]:
        return run([early.open_leveled([streams[k] for k in stages.early])] * len(frames), frames)

    @torch.inference_mode()
    def finish(logits: np.ndarray, frames: np.ndarray, streams: list[np.ndarray]) -> np.ndarray:
        tensors = map(torch.from_numpy, [frames, *streams])
        return stages(torch.from_numpy(logits).to(device), *tensors)["values"].cpu().numpy()

    return chain._replace(run=screen, deferred=Deferred(stages.late, finish))


class _Networks(Network):
    """A cascade without its probe, which takes only the streams in `columns`."""

    def __init__(self, cascade: Cascade) -> None:
        super().__init__()
        self.cascade = cascade
        self.columns = [k for k in range(len(cascade.strides)) if k not in cascade.probe_columns]

    @property
    def strides(self) -> list[int]:
        return [self.cascade.strides[k] for k in self.columns]

    def forward(self, *streams: Tensor) -> Tensor:
        return self.cascade.network_logits(dict(zip(self.columns, streams, strict=True)))


class _Screening(Task):
    """Gives each frame the networks' score, its step's logits, and whether the probe reads it."""

    def read(self, network: nn.Module, streams: Sequence[Tensor], n_frames: int) -> Tensors:
        cascade, logits = cast(_Networks, network).cascade, network(*streams)
        steps = torch.arange(n_frames, device=logits.device) // cascade.time_pool
        return {
            "values": to_frames(cascade, logits, n_frames).sigmoid(),
            "logits": logits.index_select(1, steps),
            "needed": cast(Tensor, cascade.probe_weights(logits)).index_select(1, steps),
        }
