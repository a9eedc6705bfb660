"""Running networks over recordings."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from .._corpus import FrameReader, crop
from ..features import torch_map
from ..runtime import Outputs, Windows, run_windows
from ._stepping import predict_steps
from .networks import Cascade, CausalNetwork, FrozenCRNN, Network, move, strides_of
from .tasks import Direction, Task, Tensors

GPU_BATCH_FRAMES = 2**14


class Job(NamedTuple):
    """A network, its task, and the streams that it reads."""

    network: nn.Module
    task: Task
    columns: list[int]


@dataclass
class WhereHeard(Task):
    """Finds a class's directions only near where an earlier job scored it above `floor`."""

    directions: Direction
    floor: float


class JobsModule(nn.Module):
    """Returns every task's outputs for one batch of standardized windows."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__()
        self.jobs, self.networks = jobs, nn.ModuleList(job.network for job in jobs)
        strides = {
            column: stride
            for network, _, columns in jobs
            for column, stride in zip(columns, strides_of(network, len(columns)), strict=True)
        }
        self.strides = [strides[column] for column in range(len(strides))]

    def forward(self, streams: Sequence[torch.Tensor], frames: int) -> Tensors:
        outputs: Tensors = {}
        for network, task, columns in self.jobs:
            chosen = [streams[column] for column in columns]
            if isinstance(task, WhereHeard):
                outputs |= task.directions.read_near(
                    network, chosen, outputs["values"] > task.floor
                )
            else:
                outputs |= task.read(network, chosen, frames)
        return outputs


def on_device(jobs: Sequence[Job], device: torch.device) -> Sequence[Job]:
    """Return the jobs with copies of their networks on a GPU; for the CPU, as they are."""
    if device.type == "cpu":
        return jobs
    return [job._replace(network=move(copy.deepcopy(job.network), device)) for job in jobs]


def window_runner(
    jobs: Sequence[Job], device: torch.device
) -> Callable[[list[FrameReader], np.ndarray], Outputs]:
    """Return a function from a recording and frame numbers for each window to its outputs."""
    module = JobsModule(on_device(jobs, device))

    def run(batch: list[FrameReader], frames: np.ndarray) -> Outputs:
        streams = crop(batch, frames, module.strides)
        batch[0].layout.standardize(streams)
        with torch.inference_mode():
            tensors = [torch.from_numpy(stream).to(device) for stream in streams]
            outputs = module(tensors, frames.shape[1])
            arrays = {name: values.cpu().numpy() for name, values in outputs.items()}
        if "values" in arrays:
            is_audible = list(map(FrameReader.is_audible, batch, frames))
            arrays["values"] *= np.array(is_audible)[..., None]
        return arrays

    return run


def predict_frames(
    jobs: Sequence[Job], readers: Iterable[FrameReader], windows: Windows, device: torch.device
) -> Iterator[Outputs]:
    """Yield each recording's fields of `FrameScores`."""
    if isinstance(network := jobs[0].network, CausalNetwork) and network.memory:
        return predict_steps(network, readers, device)
    recordings, run = ((reader, reader.length) for reader in readers), window_runner(jobs, device)
    if device.type != "cpu":
        return run_windows(windows, recordings, run, GPU_BATCH_FRAMES)
    is_thread_safe = all(isinstance(job.network, Network) for job in jobs)  # a user's may not be
    apply = torch_map() if is_thread_safe else map
    shares = not isinstance(network, Cascade | FrozenCRNN)  # these are quick on one window too
    return run_windows(windows, recordings, run, apply=apply, shares=shares)
