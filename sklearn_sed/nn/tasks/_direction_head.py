"""What the direction heads share: from a class's evidence to directions, counts and distances."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import Protocol

import torch
from torch import Tensor, nn

from ..networks import StreamConfig
from ._grid import grid

_DIRECTION_DISTANCE_WEIGHT = 0.2  # of the part of a distance that depends on the direction


class DirectionSettings(Protocol):
    n_classes: int
    planar: bool
    max_sources: int
    distance: float | None
    level_differences: bool


class DirectionHead(nn.Module):
    """Scores a grid of directions for each class. A subclass gathers the evidence."""

    def __init__(
        self, streams: Sequence[StreamConfig], time_pool: int, task: DirectionSettings
    ) -> None:
        super().__init__()
        self.streams, self.time_pool, self.task = streams, time_pool, task

    def _add_outputs(self, width: int, state_size: int) -> None:
        """Build the layers that follow `_gather`, whose result is `width` wide."""
        task, cells = self.task, len(grid(self.task.planar))
        self.hidden = nn.Linear(width, 2 * state_size)
        self.scores = nn.Linear(2 * state_size, cells)
        if task.max_sources > 1:
            self.more = nn.Linear(2 * state_size, task.max_sources - 1)
        if task.distance:
            self.distances = nn.Linear(2 * state_size, 1 + cells)
            self.class_distance = nn.Linear(state_size, task.n_classes)

    def forward(
        self,
        state: Tensor,
        streams: Sequence[Tensor],
        wanted: Tensor | EllipsisType = ...,
        every: int = 1,
    ) -> tuple[Tensor, ...]:
        """Return direction logits, logits of more than 1, 2, ... sources, and log distances.

        Each has the axes ``(batch, steps, classes)`` first, or is only the `wanted` rows of that.
        One step in `every` is returned. Distances are relative to `task.distance`.
        """
        hidden = self.hidden(self._gather(state, streams, wanted, every)).relu()
        count_logits = distances = hidden[..., :0]
        if self.task.max_sources > 1:
            count_logits = self.more(hidden)
        if self.task.distance:
            # Mostly one value for all directions, each of which has few examples by itself.
            shared, by_direction = self.distances(hidden).split(
                [1, self.scores.out_features], dim=-1
            )
            by_class = self.class_distance(state[:, ::every])[wanted][..., None]
            distances = shared + _DIRECTION_DISTANCE_WEIGHT * by_direction + by_class
        return 4 * self.scores(hidden).float(), count_logits.float(), distances.float()

    def _gather(
        self, state: Tensor, streams: Sequence[Tensor], wanted: Tensor | EllipsisType, every: int
    ) -> Tensor:
        """Return the evidence of a direction for each row that `forward` returns."""
        raise NotImplementedError


def time_kernels(reaches: Sequence[float], steps: int, every: int, device: torch.device) -> Tensor:
    """Return two-sided exponential averages, as ``(reaches, one step in every, steps)`` weights."""
    time = torch.arange(steps, device=device)
    constants = torch.tensor(reaches, device=device)[:, None, None]
    return (-(time[::every, None] - time).abs() / constants).softmax(dim=2)
