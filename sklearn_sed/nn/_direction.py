"""The direction head: gathers spatial evidence over time, separately for each class."""

from __future__ import annotations

from functools import cache

import numpy as np
import torch
from torch import nn

from ..geometry import to_vector

GRID_SIZE = 400  # directions about ten degrees apart
# Each group of evidence is averaged over this many steps on either side.
REACHES = (2.0, 4.0, 8.0, 8.0, 16.0, 16.0)
CONCENTRATION = 100.0  # a target is a bump about six degrees wide
SHARPENING = 1.5  # keeps a second, weaker peak from pulling the mean direction


@cache
def grid() -> np.ndarray:
    """Return evenly spread unit vectors: a spiral that advances by the golden angle."""
    steps = np.arange(GRID_SIZE) + 0.5
    elevations = np.degrees(np.arcsin(1 - 2 * steps / GRID_SIZE))
    return to_vector(steps * 180 * (3 - 5**0.5), elevations).astype(np.float32)


class DirectionHead(nn.Module):
    """Scores a grid of directions for each class.

    One frame's spatial features are noisy, and follow whichever sound is loudest. So the
    recurrent state only says how much each moment tells about each class, for or against, and
    the features are averaged with those weights. All classes share the step from the average
    to a direction, which matters with few examples.
    """

    def __init__(self, state_size: int, evidence_size: int, n_classes: int) -> None:
        super().__init__()
        width = len(REACHES) * max(4, state_size // 4)
        self.evidence = nn.Linear(evidence_size, width)
        self.relevance = nn.Linear(state_size, 2 * n_classes * len(REACHES))
        self.hidden = nn.Linear(width, 2 * state_size)
        self.scores = nn.Linear(2 * state_size, GRID_SIZE)

    def forward(
        self, state: torch.Tensor, evidence: torch.Tensor, wanted: torch.Tensor | None
    ) -> torch.Tensor:
        """Return ``(batch, steps, classes, grid)`` logits, or only the `wanted` rows of them."""
        groups, steps = len(REACHES), state.shape[1]
        values = self.evidence(evidence).unflatten(2, (groups, 1, -1)).permute(2, 1, 0, 3, 4)
        weights = self.relevance(state).unflatten(2, (2, groups, -1, 1)).permute(2, 3, 1, 0, 4, 5)
        given, taken = 0.5 + 2 * weights
        time = torch.arange(steps, device=state.device)
        reaches = torch.tensor(REACHES, device=state.device)[:, None, None]
        kernels = (-(time[:, None] - time).abs() / reaches).softmax(dim=2)
        weighted = given.contiguous() * values.contiguous()
        pooled = (kernels @ weighted.flatten(2)).view(weighted.shape).permute(2, 1, 3, 0, 4)
        taken = taken.permute(2, 1, 3, 0, 4)
        if wanted is not None:
            pooled, taken = pooled[wanted], taken[wanted]
        pooled = pooled * (0.5 + taken)
        return 4 * self.scores(self.hidden(2 * pooled.flatten(-2)).relu()).float()


def to_direction(logits: torch.Tensor) -> torch.Tensor:
    """Return the mean direction near the peak; a short vector means doubt."""
    return (SHARPENING * logits).softmax(dim=-1) @ torch.tensor(grid(), device=logits.device)


def direction_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Cross-entropy against a narrow bump around each target, summed over the rows."""
    points = torch.tensor(grid(), device=logits.device)
    bumps = (CONCENTRATION * targets @ points.T).softmax(dim=1)
    return nn.functional.cross_entropy(logits, bumps, reduction="sum")
