"""Which classes are active when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from ..._corpus import Corpus
from ..networks import to_frames
from ._task import Loss, Target, Task, Tensors

# Shares of a batch's frames, the highest scores first, that may be unmarked calls of a class.
SURELY_SPARED, PERHAPS_SPARED = 0.05, 0.3


class ActivityHead(nn.Linear):
    def forward(self, state: torch.Tensor, streams: Any = None) -> torch.Tensor:
        return super().forward(state).float()


@dataclass(frozen=True)
class Activity(Task):
    """Cross-entropy wherever a class is known, and through pooling over time for a tag."""

    def head(self, width: int, streams: Sequence[dict[str, Any]], time_pool: int) -> nn.Module:
        return ActivityHead(width, self.n_classes)

    def prime(self, network: Any, corpus: Corpus) -> None:
        rates = np.clip(
            corpus.active_frames / corpus.lengths.sum(), 0.01 + 0.04 * corpus.tagged, 0.9
        )
        network.set_prior(torch.from_numpy(rates).logit())

    def target(
        self,
        network: Any,
        corpus: Corpus,
        indices: np.ndarray,
        frames: np.ndarray,
        valid: np.ndarray,
    ) -> Target:
        crops = [(corpus.supervision[i], own) for i, own in zip(indices, frames, strict=True)]
        target = {
            "activity": np.array([known.activity(own) for known, own in crops]),
            "known": np.array([known.known(own) for known, own in crops]),
            "valid": valid,
        }
        if corpus.tagged.any():
            target["tags"] = np.array([known.tags for known, _ in crops])
            target["tagged"] = corpus.tagged
        if corpus.lacks_background.any():
            target["contrast"] = corpus.lacks_background
        return target

    def mix(self, target: Target, rows: np.ndarray, others: np.ndarray) -> None:
        for name in target.keys() & {"activity", "tags"}:
            target[name][rows] |= target[name][others]
        known = target["known"]
        known[rows] = (known[rows] & known[others]) | target["activity"][rows]

    def loss(self, network: nn.Module, streams: Sequence[torch.Tensor], target: Tensors) -> Loss:
        active, valid = target["activity"], target["valid"][..., None]
        logits = to_frames(network, network(*streams).float(), active.shape[1])
        known = target["known"] & valid
        weights = known.float()
        if "contrast" in target:
            weights = weights + _contrast(logits.detach()) * (~known & valid & target["contrast"])
        entropy = nn.functional.binary_cross_entropy_with_logits(
            logits, active.float(), weights, reduction="sum"
        )
        weight = weights.sum().clamp(min=1)
        value = entropy / weight
        if "tags" in target:
            value = value + _tag_loss(logits, target)
        if network.training:
            return Loss(value, weight)
        found, present = (logits > 0) & known, active & known
        correct, counted = 2 * (found & present).sum(), found.sum() + present.sum()
        if "tags" in target:  # a tag counts as one frame, which is found if any is
            hits = (((logits > 0) & valid).any(dim=1) & target["tags"]).sum()
            correct, counted = correct + 2 * hits, counted + hits + target["tags"].sum()
        return Loss(value, weight, correct, counted)

    def ruinous_loss(self, steps: int) -> float:
        # In the first steps, a batch full of a rare class can cost up to 4.6.
        return 1.5 if steps >= 100 else 5.0

    def read(self, network: nn.Module, streams: Sequence[torch.Tensor], frames: int) -> Tensors:
        return {"values": to_frames(network, network(*streams).float(), frames).sigmoid()}


def _contrast(logits: torch.Tensor) -> torch.Tensor:
    """Return how much each unknown frame stands in for the background that a class lacks.

    Those that most resemble the class are spared. Most never are, or it could fire everywhere.
    """
    shares = torch.tensor([1 - SURELY_SPARED, 1 - PERHAPS_SPARED], device=logits.device)
    top, upper = logits.flatten(0, 1).quantile(shares, dim=0)
    doubt = (1 - 2 * logits.sigmoid()).clamp(min=0) * (logits < top)
    return torch.where(logits <= upper, 1.0, doubt)


def _tag_loss(logits: torch.Tensor, target: Tensors) -> torch.Tensor:
    """Linear-softmax pooling (Wang et al., 2019): each frame counts as much as it scores."""
    valid = target["valid"][..., None]
    scores = logits.sigmoid() * valid
    pooled = (scores.square().sum(dim=1) / scores.sum(dim=1).clamp(min=1e-7)).clamp(1e-7, 1 - 1e-7)
    absent = ((target["known"] & ~target["activity"]) | ~valid).all(dim=1) & target["tagged"]
    total = (pooled.log() * target["tags"]).sum() + ((1 - pooled).log() * absent).sum()
    return -total / pooled.numel()
