"""Training losses. Padded frames never count."""

from __future__ import annotations

import torch
from torch import nn

from ._direction import direction_loss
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
