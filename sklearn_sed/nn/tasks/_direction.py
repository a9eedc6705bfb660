"""CRNNSELD's localization task: the directions, number and distances of each class's sources."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import nn

from ..networks import Network, StreamConfig, to_frames
from ._band_head import BandDirectionHead
from ._frame_head import FrameDirectionHead
from ._grid import find_peaks, grid
from ._task import Loss, Task, Tensors

MAX_SOURCES = 3
CONCENTRATION = 100.0  # a target is a bump about six degrees wide
SHARPENING = 1.5  # keeps a second, weaker peak from pulling the mean direction
DISTANCE_WEIGHT = 2.0
EVERY = 2  # the head averages over several steps anyway, so every second one says as much
NEAR = 8  # of those, on either side; smoothing and closed gaps extend an event by less
HIT_COSINE = math.cos(math.radians(20))


@dataclass
class Direction(Task):
    """Cross-entropy over a grid of directions, against a narrow bump around each source.

    `planar` sources have no elevation. If `distance`, the labels' median in metres, is given,
    distances are learned too. `level_differences` lets the head compare the channels' levels.
    `readout` is "peaks", for up to three sources, or "mean", for their one mean direction.
    """

    localizes = True
    n_classes: int
    planar: bool = False
    max_sources: int = 1
    distance: float | None = None
    level_differences: bool = True
    readout: str = "peaks"

    def head(self, width: int, streams: Sequence[StreamConfig], time_pool: int) -> nn.Module:
        has_bands = any(stream["stem"] == "none" for stream in streams)
        kind = BandDirectionHead if has_bands else FrameDirectionHead
        return kind(width, streams, time_pool, self)

    def source_frames(self, network: nn.Module, n_frames: int) -> np.ndarray:
        """Return the centre of each recurrent step."""
        pool = cast(Network, network).time_pool
        return np.minimum(np.arange(0, n_frames, pool) + pool // 2, n_frames - 1)

    def loss(self, network: nn.Module, streams: Sequence[torch.Tensor], target: Tensors) -> Loss:
        # Scoring the grid is costly, so only steps and classes with a source get it.
        first = target["sources"][:, :, :, ::MAX_SOURCES, :3]
        valid = target["valid"][:, self.source_frames(network, target["valid"].shape[1])]
        wanted = (first != 0).flatten(3).any(dim=3) & valid[..., None]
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
        return Loss(total / weight, weight, 2 * (best >= HIT_COSINE).sum(), len(logits) + len(row))

    def divergence_threshold(self, steps: int) -> float:
        return (
            1.5 * math.log(len(grid(self.planar)))
            + 2 * (self.max_sources > 1)
            + 3 * bool(self.distance)
        )

    def read(self, network: nn.Module, streams: Sequence[torch.Tensor], n_frames: int) -> Tensors:
        if self.readout == "mean":
            logits, _, _ = network(*streams)
            mean = (SHARPENING * logits).softmax(dim=-1) @ grid(self.planar).to(logits.device)
            return {"directions": to_frames(network, mean, n_frames)}
        return _by_frame(self._peaks(*network(*streams, every=EVERY)), network, n_frames)

    def read_near(
        self, network: nn.Module, streams: Sequence[torch.Tensor], heard: torch.Tensor
    ) -> Tensors:
        """Read only near the ``(batch, frames, classes)`` that are `heard`.

        Elsewhere, a candidate has no vector and no share.
        """
        size = EVERY * cast(Network, network).time_pool
        padded = nn.functional.pad(heard.transpose(1, 2).float(), (0, size - 1))
        rows = nn.functional.max_pool1d(padded, size)
        wanted = nn.functional.max_pool1d(rows, 2 * NEAR + 1, 1, NEAR).transpose(1, 2) > 0
        z, metres = math.nan if self.planar else 0.0, 0.0 if self.distance else math.nan
        peaks = torch.tensor([[0, 0, z, 0, 0, metres]] * MAX_SOURCES, device=heard.device).float()
        if torch.jit.is_tracing():  # a graph can't run on no rows
            found = self._peaks(*network(*streams, every=EVERY))
            peaks = torch.where(wanted[..., None, None], found, peaks)
        else:
            peaks, windows = peaks.repeat(*wanted.shape, 1, 1), wanted.flatten(1).any(dim=1)
            if windows.any():
                chosen = streams if windows.all() else [stream[windows] for stream in streams]
                peaks[wanted] = self._peaks(*network(*chosen, wanted=wanted[windows], every=EVERY))
        return _by_frame(peaks, network, heard.shape[1])

    def _peaks(
        self, logits: torch.Tensor, more: torch.Tensor, distances: torch.Tensor
    ) -> torch.Tensor:
        cells, vectors, shares = find_peaks(logits, self.planar, MAX_SOURCES)
        odds = nn.functional.pad(more.sigmoid(), (0, MAX_SOURCES - self.max_sources))
        at_least = nn.functional.pad(odds, (1, 0), value=1.0)
        metres = torch.full_like(shares, torch.nan)
        if self.distance:
            metres = self.distance * distances.gather(-1, cells).clamp(-7, 7).exp()
        x, y, z = vectors.unbind(-1)
        return torch.stack(
            [x, y, z * torch.nan if self.planar else z, shares, at_least, metres], -1
        )


def _by_frame(peaks: torch.Tensor, network: nn.Module, n_frames: int) -> Tensors:
    size = EVERY * cast(Network, network).time_pool
    return {"peaks": peaks.index_select(1, torch.arange(n_frames, device=peaks.device) // size)}
