"""Ensembles: several networks whose outputs are averaged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, cast

import torch
from torch import Tensor, nn

from ._crnn import CRNN
from ._network import Config, Network


class CRNNEnsemble(Network):
    """The weighted mean of several CRNNs' logits.

    Parameters
    ----------
    members : sequence of dict
        Each network's config. All have the same ``time_pool``.
    columns : sequence of sequence of int
        The streams that each reads.
    shares : sequence of float
        The weight of each.
    """

    def __init__(
        self, members: Sequence[Config], columns: Sequence[Sequence[int]], shares: Sequence[float]
    ) -> None:
        super().__init__()
        self.config = {"members": members, "columns": columns, "shares": shares}
        self.members = cast(list[CRNN], nn.ModuleList(CRNN(**config) for config in members))

    @classmethod
    def of(
        cls, members: Sequence[CRNN], columns: Sequence[Sequence[int]], shares: Sequence[float]
    ) -> Self:
        """Join networks that are already built."""
        configs = [member.config for member in members]
        ensemble = cls.empty({"members": configs, "columns": columns, "shares": shares})
        ensemble.members = cast(list[CRNN], nn.ModuleList(members))
        return ensemble.eval()

    @property
    def time_pool(self) -> int:
        return self.members[0].time_pool

    @property
    def strides(self) -> list[int]:
        found = {
            column: stride
            for member, columns in zip(self.members, self.config["columns"], strict=True)
            for column, stride in zip(columns, member.strides, strict=True)
        }
        return [found[column] for column in range(len(found))]

    def forward(self, *streams: Tensor) -> Tensor:
        parts = zip(self.members, self.config["columns"], self.config["shares"], strict=True)
        logits = (share * net(*(streams[k] for k in columns)) for net, columns, share in parts)
        return cast(Tensor, sum(logits))


class ModuleEnsemble(nn.Module):
    """Several of a user's modules, whose frame-wise outputs `average` joins."""

    def __init__(
        self, members: Sequence[nn.Module], average: Callable[[Sequence[Tensor]], Tensor]
    ) -> None:
        super().__init__()
        self.members, self.average = nn.ModuleList(members), average
        self.eval()

    def forward(self, *streams: Tensor) -> Tensor:
        outputs = [member(*streams) for member in self.members]
        return self.average([out if torch.is_tensor(out) else out[0] for out in outputs])


def members_of(network: nn.Module) -> list[nn.Module]:
    """Return the networks of an ensemble, or the one network."""
    is_ensemble = isinstance(network, CRNNEnsemble | ModuleEnsemble)
    return list(network.get_submodule("members").children()) if is_ensemble else [network]
