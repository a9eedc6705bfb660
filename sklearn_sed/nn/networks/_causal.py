"""The CRNN for live audio, which takes a few frames at a time and computes each only once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self, cast

import torch
from torch import Tensor, nn

from ._crnn import CRNN, HeadBuilder, StreamConfig
from ._gru import OneWayGRU
from ._network import Config
from ._state import CausalNetwork, State
from ._stems import VectorStem


class CausalCRNN(CausalNetwork, CRNN):  # type: ignore[misc]
    """A `CRNN` whose convolutions see no later frame, and whose GRU is one-way and twice as wide.

    The GRU keeps the name ``bgru``, so that `transfer_modules` means the same in both.

    A state that was carried for days could drift to where no training crop took it. So the GRU
    runs two states, which are cleared in turn, and each counts most when it is as old as a crop is
    long. Digital silence clears both.

    Parameters
    ----------
    streams, task, filters, hidden_size, n_layers, time_pool
        As in `CRNN`. Each stream's stride is 1.
    delay : int
        The steps by which it answers late.
    crop_steps : int
        The steps in a training crop. A state lives for twice as many.
    """

    def __init__(
        self,
        streams: Sequence[StreamConfig],
        task: HeadBuilder,
        filters: Sequence[int],
        hidden_size: int,
        n_layers: int,
        time_pool: int,
        delay: int,
        crop_steps: int,
    ) -> None:
        super().__init__(streams, task, filters, hidden_size, n_layers, time_pool)
        self.config |= {"delay": delay, "crop_steps": crop_steps}
        self.bgru = OneWayGRU(self.bgru.input_size, 2 * hidden_size, n_layers)  # type: ignore[assignment]

    @property
    def delay(self) -> int:
        return self.config["delay"]

    @property
    def period(self) -> int:
        return self.config["crop_steps"]

    @property
    def memory(self) -> int:
        return 2 * self.period + 2 * max(2, len(self.config["filters"]))  # the GRU's and the stems'

    def step(self, streams: Sequence[Tensor], state: State, audible: Tensor | None) -> Tensor:
        stems = cast(list[nn.Sequential], self.cnn)
        parts = [_convolve(stem, x, state) for stem, x in zip(stems, streams, strict=True)]
        x = self.dropout(torch.cat(parts, -1))
        if self.training:  # a crop is too short for a state to be cleared
            return self.head(self.bgru(x))
        life = 2 * self.period
        ages = _ages(x, life, state)
        keep = (ages > 0).to(x.dtype)
        if audible is not None:
            keep = keep * self._has_sound(audible.to(x.dtype), state)
        hidden = cast(OneWayGRU, self.bgru).carry(x, state, keep)
        weights = torch.sin(math.pi / life * ages) ** 2  # the two add up to 1
        return self.head((hidden * weights[..., None]).sum(dim=1))

    def _has_sound(self, audible: Tensor, state: State) -> Tensor:
        """Return ``(batch, 1, steps)``: 0 where all is silent, back to the step being answered."""
        pool = self.time_pool
        frames = state.with_earlier(audible, self.delay * pool)[:, None]
        return nn.functional.max_pool1d(frames, (self.delay + 1) * pool, pool)


class CausalEnsemble(CausalNetwork):
    """The mean of several causal CRNNs' logits. `members` are their configs."""

    def __init__(self, members: Sequence[Config]) -> None:
        super().__init__()
        self.config = {"members": members}
        self.members = cast(list[CausalCRNN], nn.ModuleList(CausalCRNN(**c) for c in members))

    @classmethod
    def of(cls, members: Sequence[CRNN]) -> Self:
        """Join networks that are already built."""
        ensemble = cls.empty({"members": [member.config for member in members]})
        ensemble.members = cast(list[CausalCRNN], nn.ModuleList(members))
        return ensemble.eval()

    @property
    def time_pool(self) -> int:
        return self.members[0].time_pool

    @property
    def delay(self) -> int:
        return self.members[0].delay

    @property
    def period(self) -> int:
        return self.members[0].period

    @property
    def memory(self) -> int:
        return self.members[0].memory

    def step(self, streams: Sequence[Tensor], state: State, audible: Tensor | None) -> Tensor:
        logits = [member.step(streams, state, audible) for member in self.members]
        return torch.stack(logits).mean(dim=0)


def _convolve(stem: nn.Sequential, x: Tensor, state: State) -> Tensor:
    """Run a stem with the earlier rows in place of its padding in time."""
    x = x.permute(0, 2, 3, 1)  # (batch, rows, bins, channels), which is also the fastest layout
    if isinstance(stem, VectorStem):
        x = x.transpose(2, 3).flatten(2).unsqueeze(2)
    for convolution, *others in cast(list[nn.Sequential], stem):
        weight = cast(Tensor, convolution.weight)
        rows, columns = cast(tuple[int, int], convolution.kernel_size)
        x = state.with_earlier(x, rows - 1).permute(0, 3, 1, 2)
        x = nn.functional.conv2d(x, weight, padding=(0, columns // 2))
        for layer in others:
            x = layer(x)
        x = x.permute(0, 2, 3, 1)
    return x.flatten(2)


def _ages(x: Tensor, life: int, state: State) -> Tensor:
    """Return ``(batch, 2, steps)``: the steps since each of the two states was last cleared."""
    counted = state.read(x, 1).float() + 1 + torch.arange(x.shape[1], device=x.device)
    ages = torch.stack([counted, counted + life // 2], dim=1).fmod(life)
    state.write(ages[:, 0, -1:])
    return ages
