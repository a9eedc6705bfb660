"""Several networks that answer as one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from ._crnn import CRNN
from ._network import Network


class Committee(Network):
    """The weighted mean of several CRNNs' logits.

    Parameters
    ----------
    members : sequence of dict
        Each network's config. All step alike.
    columns : sequence of sequence of int
        The streams that each reads.
    shares : sequence of float
        The weight of each.
    """

    def __init__(
        self,
        members: Sequence[dict[str, Any]],
        columns: Sequence[Sequence[int]],
        shares: Sequence[float],
    ) -> None:
        super().__init__()
        self.config = {"members": members, "columns": columns, "shares": shares}
        self.members: Any = nn.ModuleList(CRNN(**config) for config in members)

    @classmethod
    def of(cls, members: Sequence[Network], columns: Any, shares: Any) -> Committee:
        committee = cls.empty(
            {"members": [m.config for m in members], "columns": columns, "shares": shares}
        )
        committee.members = nn.ModuleList(members)
        return committee.eval()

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

    def forward(self, *streams: torch.Tensor) -> Any:
        parts = zip(self.members, self.config["columns"], self.config["shares"], strict=True)
        return sum(
            share * member(*(streams[k] for k in columns)) for member, columns, share in parts
        )
