"""Training losses. Padded frames never count."""

from __future__ import annotations

import torch
from torch import nn

from ._direction import direction_loss
from ._network import Tensors

DIRECTION_WEIGHT = 0.1  # beside the activity loss, in a network that has both


class FrameLoss(nn.Module):
    """Cross-entropy for activity and for directions, over what ``Network.paired`` returns.

    The target's ``"valid"`` ``(batch, frames)`` is 0 on padding.
    """

    def forward(self, output: Tensors, target: Tensors) -> torch.Tensor:
        valid = target["valid"].unsqueeze(2)
        losses = []
        if "activity" in output:
            entropy = nn.functional.binary_cross_entropy_with_logits(
                output["activity"], target["activity"], reduction="none"
            )
            losses.append((entropy.mean(dim=2, keepdim=True) * valid).sum() / valid.sum())
        if "direction" in output:
            rows = target["direction"]
            losses.append(direction_loss(output["direction"], rows) / max(1, len(rows)))
        return losses[0] if len(losses) == 1 else losses[0] + DIRECTION_WEIGHT * losses[1]
