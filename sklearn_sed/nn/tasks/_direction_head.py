"""The direction head: gathers spatial evidence over time, separately for each class."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import Protocol

import torch
from torch import nn

from ..networks import StreamConfig
from ._grid import grid

# The time constant, in steps, of each feature group's two-sided exponential average.
REACHES = (2.0, 4.0, 8.0, 8.0, 16.0, 16.0)
_DIRECTION_DISTANCE_WEIGHT = 0.2  # of the part of a distance that depends on the direction
_DIFFERENCE_GAIN = 3.0  # channels differ by far less than levels vary


class DirectionSettings(Protocol):
    n_classes: int
    planar: bool
    max_sources: int
    distance: float | None
    level_differences: bool


class DirectionHead(nn.Module):
    """Scores a grid of directions for each class.

    One frame's spatial features are noisy, and follow whichever sound is loudest. So they are
    averaged over time, with fixed exponential kernels. The recurrent state gives each step and
    class a gain before that average and one after it, which may be negative. All classes share
    the layers from the average to a direction, which helps when examples are few.

    It reads the ``spatial`` streams, and band levels for level differences and distances.
    A stream's first ``levels`` channels are band levels.
    """

    def __init__(
        self,
        state_size: int,
        streams: Sequence[StreamConfig],
        time_pool: int,
        task: DirectionSettings,
    ) -> None:
        super().__init__()
        self.streams, self.time_pool, self.task = streams, time_pool, task
        size = sum(s["bins"] * (s["channels"] - s["levels"]) for s in streams if s["spatial"])
        size += sum(s["bins"] * s["levels"] for s in streams if self._compares(s))
        size += sum(s["bins"] for s in streams if s["levels"] and task.distance)
        width, cells = len(REACHES) * max(4, state_size // 4), len(grid(task.planar))
        self.evidence = nn.Linear(size, width)
        self.relevance = nn.Linear(state_size, 2 * task.n_classes * len(REACHES))
        self.hidden = nn.Linear(width, 2 * state_size)
        self.scores = nn.Linear(2 * state_size, cells)
        if task.max_sources > 1:
            self.more = nn.Linear(2 * state_size, task.max_sources - 1)
        if task.distance:
            self.distances = nn.Linear(2 * state_size, 1 + cells)
            self.class_distance = nn.Linear(state_size, task.n_classes)

    def forward(
        self,
        state: torch.Tensor,
        streams: Sequence[torch.Tensor],
        wanted: torch.Tensor | EllipsisType = ...,
        every: int = 1,
    ) -> tuple[torch.Tensor, ...]:
        """Return direction logits, logits of more than 1, 2, ... sources, and log distances.

        Each has the axes ``(batch, steps, classes)`` first, or is only the `wanted` rows of that.
        One step in `every` is returned. Distances are relative to `task.distance`.
        """
        groups, steps = len(REACHES), state.shape[1]
        values = self.evidence(self._evidence(streams))
        values = values.unflatten(2, (groups, 1, -1)).permute(2, 1, 0, 3, 4)
        weights = self.relevance(state).unflatten(2, (2, groups, -1, 1)).permute(2, 3, 1, 0, 4, 5)
        before_pooling, after_pooling = 0.5 + 2 * weights
        time = torch.arange(steps, device=state.device)
        reaches = torch.tensor(REACHES, device=state.device)[:, None, None]
        kernels = (-(time[::every, None] - time).abs() / reaches).softmax(dim=2)
        weighted = before_pooling.contiguous() * values.contiguous()
        pooled = (kernels @ weighted.flatten(2)).view(groups, -1, *weighted.shape[2:])
        pooled, state = pooled.permute(2, 1, 3, 0, 4), state[:, ::every]
        pooled = pooled[wanted] * (0.5 + after_pooling[:, ::every].permute(2, 1, 3, 0, 4)[wanted])
        hidden = self.hidden(2 * pooled.flatten(-2)).relu()
        count_logits = distances = hidden[..., :0]
        if self.task.max_sources > 1:
            count_logits = self.more(hidden)
        if self.task.distance:
            # Mostly one value for all directions, each of which has few examples by itself.
            shared, by_direction = self.distances(hidden).split(
                [1, self.scores.out_features], dim=-1
            )
            by_class = self.class_distance(state)[wanted][..., None]
            distances = shared + _DIRECTION_DISTANCE_WEIGHT * by_direction + by_class
        return 4 * self.scores(hidden).float(), count_logits.float(), distances.float()

    def _compares(self, stream: StreamConfig) -> bool:
        return self.task.level_differences and stream["levels"] > 1

    def _evidence(self, streams: Sequence[torch.Tensor]) -> torch.Tensor:
        pairs = list(zip(streams, self.streams, strict=True))
        levels = {
            kind["bins"]: stream[:, : kind["levels"]].mean(dim=1, keepdim=True)
            for stream, kind in pairs
            if kind["levels"]
        }
        pooled = []
        for stream, kind in pairs:
            parts = [stream[:, kind["levels"] :]] if kind["spatial"] else []
            if self._compares(kind):
                channels = stream[:, : kind["levels"]]
                parts.append(_DIFFERENCE_GAIN * (channels - channels.mean(dim=1, keepdim=True)))
            if self.task.distance and kind["levels"]:
                parts.append(levels[kind["bins"]])
            for part in parts:
                if kind["stem"] == "bands" and kind["bins"] in levels:
                    # A quiet band's direction is that of the noise.
                    part = part * nn.functional.softplus(levels[kind["bins"]], beta=3)
                size = (self.time_pool // kind["stride"], 1)
                part = nn.functional.avg_pool2d(part, size, ceil_mode=True)
                pooled.append(part.transpose(1, 2).flatten(2))
        return torch.cat(pooled, dim=2)
