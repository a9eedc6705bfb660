"""Causal networks, and the state that they carry from one chunk of frames to the next."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ._network import Network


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


class CausalNetwork(Network):
    """A network whose `step` goes on from where the last call ended."""

    causal = True

    @property
    def delay(self) -> int:
        """The steps by which its answers are late, and so by which it looks ahead."""
        return 0

    @property
    def memory(self) -> int:
        """The steps after which it has forgotten a frame. If 0, it never does, so needs windows."""
        return 0

    @property
    def period(self) -> int:
        """The steps by which audio can be moved without changing the answers."""
        return 1

    def step(self, streams: Sequence[Tensor], state: State, audible: Tensor | None) -> Tensor:
        """Return logits for each step of the next frames; they are for `delay` steps earlier.

        `audible`, of shape ``(batch, frames)``, is False in digital silence.
        """
        raise NotImplementedError

    def forward(self, *streams: Tensor) -> Tensor:
        # As at the end of a recording, the last frame is repeated until all have their answer.
        if extra := self.delay * self.time_pool:
            streams = tuple(
                torch.cat([x, x[:, :, -1:].expand(-1, -1, extra, -1)], 2) for x in streams
            )
        return self.step(streams, State(), None)[:, self.delay :]
