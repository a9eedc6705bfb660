"""From where each class comes: its sources' directions, their number and their distances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from ..._corpus import Corpus
from ..networks import to_frames
from ._direction_head import DirectionHead
from ._grid import find_peaks, grid
from ._task import Loss, Target, Task, Tensors

MOST_SOURCES = 3
CONCENTRATION = 100.0  # a target is a bump about six degrees wide
SHARPENING = 1.5  # keeps a second, weaker peak from pulling the mean direction
DISTANCE_WEIGHT = 2.0
_HIT = math.cos(math.radians(20))


@dataclass(frozen=True)
class Direction(Task):
    """Cross-entropy over a grid of directions, against a narrow bump around each source.

    `planar` sources have an azimuth alone. With a `distance`, the usual one in metres, distances
    are learned too. `level_differences` lets the head compare the channels' levels. The `readout`
    is the grid's "peaks", or the "mean" direction, which has one source and can't tell two apart.
    """

    planar: bool = False
    max_sources: int = 1
    distance: float | None = None
    level_differences: bool = True
    readout: str = "peaks"

    @property
    def needs_levels(self) -> bool:
        return bool(self.distance)

    def head(self, width: int, streams: Sequence[dict[str, Any]], time_pool: int) -> nn.Module:
        return DirectionHead(width, streams, time_pool, self)

    def target(
        self,
        network: Any,
        corpus: Corpus,
        indices: np.ndarray,
        frames: np.ndarray,
        valid: np.ndarray,
    ) -> Target:
        pool, length = network.time_pool, frames.shape[1]
        centres = np.minimum(np.arange(0, length, pool) + pool // 2, length - 1)
        crops = [
            (corpus.supervision[i], own[centres]) for i, own in zip(indices, frames, strict=True)
        ]
        places = np.array([known.sources(own, MOST_SOURCES) for known, own in crops])
        return {
            # The second half of the slots is for the sources of an added crop.
            "sources": np.concatenate([places, np.zeros_like(places)], axis=3),
            "valid": valid[:, centres],
        }

    def turn(self, target: Target, row: int, matrix: np.ndarray) -> None:
        places = target["sources"][row].reshape(-1, 4)
        places[:, :3] = places[:, :3] @ matrix.T.astype(np.float32)

    def mix(self, target: Target, rows: np.ndarray, others: np.ndarray) -> None:
        sources = target["sources"]
        sources[rows, :, :, MOST_SOURCES:] = sources[others, :, :, :MOST_SOURCES]

    def loss(self, network: nn.Module, streams: Sequence[torch.Tensor], target: Tensors) -> Loss:
        # Scoring the grid is costly, so only steps and classes with a source get it.
        first = target["sources"][:, :, :, ::MOST_SOURCES, :3]
        wanted = (first != 0).flatten(3).any(dim=3) & target["valid"][..., None]
        logits, more, distances = network(*streams, wanted=wanted)
        with torch.autocast(logits.device.type, enabled=False):
            vectors, metres = target["sources"][wanted].split([3, 1], dim=2)
            present = (vectors != 0).any(dim=2)
            counts = present.sum(dim=1, keepdim=True)
            row, slot = present.nonzero(as_tuple=True)
            closeness = vectors[row, slot] @ grid(self.planar).to(logits.device).T
            bumps = (CONCENTRATION * closeness).softmax(dim=1) / counts[row]
            total = -(bumps * logits.log_softmax(dim=1)[row]).sum()
            if self.max_sources > 1:
                exceeds = counts > torch.arange(1, self.max_sources, device=counts.device)
                total += nn.functional.binary_cross_entropy_with_logits(
                    more, exceeds.float(), reduction="sum"
                )
            if self.distance:
                true = metres[row, slot] / self.distance
                errors = (distances[row] - true.clamp(min=1e-3).log()).abs() * (true > 0)
                # An error counts as a share of the true distance, so near sources weigh more.
                total += DISTANCE_WEIGHT * (bumps * errors / true.clamp(0.25, 4)).sum()
        best = closeness.gather(1, logits.argmax(dim=1, keepdim=True)[row])
        weight = max(1, len(logits))
        return Loss(total / weight, weight, 2 * (best >= _HIT).sum(), len(logits) + len(row))

    def ruinous_loss(self, steps: int) -> float:
        return (
            1.5 * math.log(len(grid(self.planar)))
            + 2 * (self.max_sources > 1)
            + 3 * bool(self.distance)
        )

    def read(self, network: Any, streams: Sequence[torch.Tensor], frames: int) -> Tensors:
        if self.readout == "mean":
            logits, _, _ = network(*streams)
            mean = (SHARPENING * logits).softmax(dim=-1) @ grid(self.planar).to(logits.device)
            return {"directions": to_frames(network, mean, frames)}
        # The head averages over several steps anyway, so every second one says as much.
        logits, more, distances = network(*streams, every=2)
        cells, vectors, shares = find_peaks(logits, self.planar, MOST_SOURCES)
        odds = nn.functional.pad(more.sigmoid(), (0, MOST_SOURCES - self.max_sources))
        at_least = nn.functional.pad(odds, (1, 0), value=1.0)
        metres = torch.full_like(shares, torch.nan)
        if self.distance:
            metres = self.distance * distances.gather(-1, cells).clamp(-7, 7).exp()
        x, y, z = vectors.unbind(-1)
        peaks = torch.stack(
            [x, y, z * torch.nan if self.planar else z, shares, at_least, metres], -1
        )
        held = torch.arange(frames, device=peaks.device) // (2 * network.time_pool)
        return {"peaks": peaks.index_select(1, held)}
