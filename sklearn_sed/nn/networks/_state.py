"""What a causal network carries from one chunk of frames to the next."""

from __future__ import annotations

import math

import torch
from torch import Tensor


class State:
    """Hands each layer its part of one ``(batch, size)`` tensor, and collects the new parts.

    The layers read and write in the order in which they run. A recording starts from zeros, which
    is also what is read if no tensor is given.
    """

    def __init__(self, earlier: Tensor | None = None) -> None:
        self._earlier, self._n_read = earlier, 0
        self._written: list[Tensor] = []

    def read(self, like: Tensor, *shape: int) -> Tensor:
        """Return the next part, of shape ``(batch, *shape)``."""
        if self._earlier is None:
            return like.new_zeros(like.shape[0], *shape)
        start, self._n_read = self._n_read, self._n_read + math.prod(shape)
        return self._earlier[:, start : self._n_read].reshape(-1, *shape)

    def write(self, part: Tensor) -> None:
        self._written.append(part)

    def with_earlier(self, x: Tensor, count: int) -> Tensor:
        """Put the `count` rows that came before them in front of ``(batch, rows, ...)``."""
        if count == 0:
            return x
        x = torch.cat([self.read(x, count, *map(int, x.shape[2:])), x], dim=1)
        self.write(x[:, -count:])
        return x

    def packed(self) -> Tensor:
        """Return the tensor to give with the next chunk."""
        return torch.cat([part.flatten(1) for part in self._written], dim=1)
