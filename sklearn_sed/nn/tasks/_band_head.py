"""The direction head for a spatial covariance: each band votes, and each class picks its bands."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ...features import CovarianceRecipe, Recipe
from ...geometry import spread_directions
from ..networks import StreamConfig
from ._direction_head import DirectionHead, DirectionSettings, time_kernels

REACHES = (2.0, 6.0, 18.0)  # in steps; each gives one average of the votes
STEERING_GAIN = 2.0


class BandDirectionHead(DirectionHead):
    """Finds a direction in each band before it pools over bands.

    Two sources in different bands then give two directions, and not one between them. A vote is a
    learned code of one band's direction at one step. The recurrent state gives each class a mask
    over bands and steps, so a class's direction comes from where its own sound is.
    """

    def __init__(
        self,
        state_size: int,
        streams: Sequence[StreamConfig],
        time_pool: int,
        task: DirectionSettings,
    ) -> None:
        super().__init__(streams, time_pool, task)
        read = {str(k): stream for k, stream in enumerate(streams) if stream["stem"] == "none"}
        size, n_bands = max(32, state_size // 2), sum(stream["bins"] for stream in read.values())
        self.votes = nn.ModuleDict(
            {k: _Votes(s["bins"], s["channels"], size) for k, s in read.items()}
        )
        self.masks = nn.Linear(state_size, task.n_classes * n_bands)
        self.relevance = nn.Linear(state_size, task.n_classes * len(REACHES))
        self._add_outputs(len(REACHES) * size, state_size)

    @torch.no_grad()
    def start_from_geometry(self, recipes: Sequence[Recipe]) -> None:
        """Make each unit answer to one direction in all bands, so that no band learns alone."""
        for column, layer in self.votes.items():
            weight, recipe = (
                cast(Tensor, layer.weight),
                cast(CovarianceRecipe, recipes[int(column)]),
            )
            waves = recipe.steering(spread_directions(weight.shape[1]))
            waves -= waves.mean(axis=1, keepdims=True)
            waves /= np.sqrt(np.square(waves).sum(axis=2).mean(axis=1))[:, None, None] + 1e-6
            weight.mul_(0.2).add_(torch.from_numpy(waves).float(), alpha=STEERING_GAIN)

    def _gather(
        self, state: Tensor, streams: Sequence[Tensor], wanted: Tensor | EllipsisType, every: int
    ) -> Tensor:
        parts = []
        for column, layer in self.votes.items():
            size = (self.time_pool // self.streams[int(column)]["stride"], 1)
            pooled = nn.functional.avg_pool2d(streams[int(column)], size, ceil_mode=True)
            parts.append(layer(pooled))
        votes, steps = torch.cat(parts) if len(parts) > 1 else parts[0], state.shape[1]
        masks = (
            self.masks(state.transpose(0, 1)).sigmoid().view(-1, self.task.n_classes, len(votes))
        )
        by_class = (masks @ votes.transpose(0, 1)).view(steps, -1)
        pooled = time_kernels(REACHES, steps, every, state.device) @ by_class
        pooled = pooled.unflatten(2, (-1, self.task.n_classes, votes.shape[2]))
        pooled = pooled.permute(2, 1, 3, 0, 4)[wanted]
        # Scaled, so that a faint source counts as much as a loud one.
        pooled = pooled - pooled.mean(dim=-1, keepdim=True)
        pooled = pooled * (pooled.square().mean(dim=-1, keepdim=True) + 0.05).rsqrt()
        gains = self.relevance(state[:, ::every]).unflatten(2, (-1, len(REACHES), 1))[wanted]
        return (pooled * (1 + 2 * gains)).flatten(-2)


class _Votes(nn.Module):
    """A layer with weights of its own for each band, since a phase depends on the frequency."""

    def __init__(self, n_bands: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(n_bands, outputs, inputs))
        self.bias = nn.Parameter(torch.empty(n_bands, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        """From ``(batch, channels, steps, bands)`` to ``(bands, steps * batch, outputs)``."""
        rows = x.permute(3, 2, 0, 1).flatten(1, 2)
        return torch.baddbmm(self.bias, rows, self.weight.transpose(1, 2)).relu()
