"""A grid of directions, and the peaks of scores over it."""

from __future__ import annotations

from functools import cache

import numpy as np
import torch

from ...geometry import spread_directions, to_vector

SPHERE_SIZE = 400  # directions about ten degrees apart
RING_SIZE = 72
PEAK_RADIUS = 22.0  # degrees


def grid(planar: bool) -> torch.Tensor:
    """Return evenly spread unit vectors: on a ring, or on the sphere."""
    return torch.from_numpy(_points(planar))


@cache
def _points(planar: bool) -> np.ndarray:
    if planar:
        return to_vector(np.arange(RING_SIZE) * 360 / RING_SIZE, 0).astype(np.float32)
    return spread_directions(SPHERE_SIZE).astype(np.float32)


@cache
def _neighbours(planar: bool) -> np.ndarray:
    closeness = _points(planar) @ _points(planar).T
    count = int(np.median((closeness > np.cos(np.radians(PEAK_RADIUS))).sum(axis=1)))
    return np.argsort(-closeness, axis=1, kind="stable")[:, :count].copy()


def find_peaks(logits: torch.Tensor, planar: bool, count: int) -> tuple[torch.Tensor, ...]:
    """Return the highest peaks' cells, mean directions and shares of the probability.

    Only a peak's neighbourhood is averaged, so two sources, or a front and a back that the array
    can't tell apart, never give a direction between them.
    """
    points = grid(planar).to(logits.device)
    neighbours = torch.from_numpy(_neighbours(planar)).to(logits.device)
    left, found = logits.softmax(dim=-1), []
    for _ in range(count):
        cell = left.max(dim=-1).indices
        near = neighbours[cell]
        mass = left.gather(-1, near)
        vector = ((mass[..., None] + 1e-12) * points[near]).sum(dim=-2)
        found.append((cell, vector / vector.norm(dim=-1, keepdim=True), mass.sum(dim=-1)))
        left.scatter_(-1, near, 0.0)
    cells, vectors, shares = zip(*found, strict=True)
    return torch.stack(cells, -1), torch.stack(vectors, -2), torch.stack(shares, -1)
