"""Localization with activity-coupled direction vectors (multi-ACCDOA; Shimada et al., 2022)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import torch
from torch import Tensor, nn

from ..networks import to_frames
from ._direction import HIT_COSINE, MAX_SOURCES
from ._task import Loss, Task, Tensors, frame_weights

_SAME_SOURCE = math.cos(math.radians(20))  # tracks closer than this describe one source


@dataclass
class ACCDOA(Task):
    """Each track of a class is a vector toward a source, whose length is that source's activity.

    The module returns ``(batch, steps, tracks, classes, 3)``. `planar` sources have no elevation.
    """

    planar: bool = False
    localizes = True

    def output_shape(self, n_classes: int) -> tuple[int | str, ...]:
        return ("tracks", n_classes, 3)

    def source_frames(self, network: nn.Module, n_frames: int) -> np.ndarray:
        return np.arange(n_frames)

    def loss(self, network: nn.Module, streams: Sequence[Tensor], target: Tensors) -> Loss:
        """Return the error under each frame's and class's best assignment of tracks to sources.

        Spare tracks must repeat a source, so no track learns to stay silent.
        """
        tracks = self._tracks(network, streams, target["valid"].shape[1])
        sources, counts = _first_sources(target["sources"][..., :3])
        pairs = torch.broadcast_tensors(tracks.unsqueeze(-2), sources.unsqueeze(-3))
        errors = self._elementwise(*pairs).mean(dim=-1)  # of each track against each source
        choices, is_allowed = (part.to(errors.device) for part in _assignments(tracks.shape[-2]))
        totals = errors.flatten(-2) @ choices
        error = totals.masked_fill(~is_allowed[counts], math.inf).amin(dim=-1)
        lengths, longest = tracks.detach().norm(dim=-1).max(dim=-1)
        weights = frame_weights(lengths.logit(1e-3), target)
        weight = weights.sum().clamp(min=1)
        loss = (error * weights).sum() / weight
        if network.training:
            return Loss(loss, weight)
        known = target["known"] & target["valid"][..., None]
        best = tracks.take_along_dim(longest[..., None, None], dim=-2)
        is_near = ((best * sources).sum(dim=-1) > HIT_COSINE * lengths[..., None]).any(dim=-1)
        found, present = (lengths > 0.5) & known, (counts > 0) & known
        return Loss(loss, weight, 2 * (found & is_near).sum(), found.sum() + present.sum())

    def read(self, network: nn.Module, streams: Sequence[Tensor], n_frames: int) -> Tensors:
        tracks = self._tracks(network, streams, n_frames)
        if self.planar:
            tracks = tracks * torch.tensor([1.0, 1.0, 0.0], device=tracks.device)
        vectors, lengths = _distinct_sources(tracks)
        shares = lengths / (lengths.sum(dim=-1, keepdim=True) + 1e-12)
        # The tracker takes a further source from a probability of 0.2, here a length of 0.5.
        at_least = (2 * lengths - 0.8).clamp(0, 1)
        x, y, z = vectors.unbind(-1)
        unknown = torch.full_like(x, torch.nan)
        peaks = torch.stack([x, y, unknown if self.planar else z, shares, at_least, unknown], -1)
        return {"values": lengths[..., 0].clamp(max=1), "peaks": peaks}

    def average(self, outputs: Sequence[Tensor]) -> Tensor:
        """Networks number their tracks differently, so match each one's to the first's."""
        first, orders = outputs[0], list(permutations(range(outputs[0].shape[2])))
        matched = [first]
        for output in outputs[1:]:
            options = torch.stack([output[:, :, list(order)] for order in orders])
            best = (options * first).sum(dim=(3, 5), keepdim=True).argmax(dim=0, keepdim=True)
            matched.append(options.gather(0, best.expand_as(options[:1]))[0])
        return super().average(matched)

    def _tracks(self, network: nn.Module, streams: Sequence[Tensor], n_frames: int) -> Tensor:
        """Return ``(batch, frames, classes, tracks, 3)``."""
        return to_frames(network, network(*streams).float(), n_frames).transpose(2, 3)

    def _elementwise(self, output: Tensor, target: Tensor) -> Tensor:
        return self.criterion(output, target) if self.criterion else (output - target).square()


def _first_sources(slots: Tensor) -> tuple[Tensor, Tensor]:
    """Return the first filled slots, then empty ones, and how many are filled."""
    is_filled = (slots != 0).any(dim=-1)
    order = (~is_filled).byte().argsort(dim=-1, stable=True)[..., :MAX_SOURCES]
    counts = is_filled.sum(dim=-1).clamp(max=MAX_SOURCES)
    return slots.take_along_dim(order[..., None], dim=-2), counts


def _assignments(n_tracks: int) -> tuple[Tensor, Tensor]:
    """Return every way to give each track a source, and which are allowed for 0 to 3 sources.

    The first is a matrix that averages the chosen ones of ``(tracks, sources)`` errors.
    """
    options = list(product(range(MAX_SOURCES), repeat=n_tracks))
    choices = nn.functional.one_hot(torch.tensor(options), MAX_SOURCES).flatten(1).T / n_tracks
    is_allowed = [
        [max(option) < count and len(set(option)) == min(count, n_tracks) for option in options]
        for count in (1, *range(1, MAX_SOURCES + 1))  # silence is one source of length zero
    ]
    return choices, torch.tensor(is_allowed)


def _distinct_sources(tracks: Tensor) -> tuple[Tensor, Tensor]:
    """Merge tracks that point alike. Return unit vectors and activities, the strongest first."""
    lengths = tracks.norm(dim=-1)
    units = tracks / (lengths[..., None] + 1e-12)
    is_same = units @ units.transpose(-1, -2) > _SAME_SOURCE
    merged = is_same.float() @ tracks + 1e-9
    ranks = lengths + 1e-6 * torch.arange(int(tracks.shape[-2]), device=tracks.device)
    is_repeat = (is_same & (ranks[..., None, :] > ranks[..., None])).any(dim=-1)
    lengths, order = (lengths * ~is_repeat).topk(int(tracks.shape[-2]), dim=-1)
    merged = merged.gather(-2, order[..., None].expand_as(merged))
    return merged / merged.norm(dim=-1, keepdim=True), lengths
