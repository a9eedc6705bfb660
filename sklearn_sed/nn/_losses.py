"""Training losses. Padded frames never count."""

from __future__ import annotations

import math

import torch
from torch import nn

from ._direction import GRID_SIZE, direction_loss
from ._network import Tensors


class FrameLoss(nn.Module):
    """Cross-entropy for activity or for directions, over what ``Network.paired`` returns.

    The target's ``"valid"`` ``(batch, frames)`` is 0 on padding.
    """

    def forward(self, output: Tensors, target: Tensors) -> torch.Tensor:
        if "direction" in output:
            rows = target["direction"]
            return direction_loss(output["direction"], rows) / max(1, len(rows))
        entropy = nn.functional.binary_cross_entropy_with_logits(
            output["activity"], target["activity"], reduction="none"
        )
        return (entropy.mean(dim=2) * target["valid"]).sum() / target["valid"].sum()


def ruinous_loss(output: str, steps: int) -> float:
    """Return a mean loss that is clearly worse than guessing."""
    if output == "direction":
        return 1.5 * math.log(GRID_SIZE)
    # In the first steps, a batch full of a rare class can cost up to 4.6.
    return 1.0 if steps >= 100 else 5.0
