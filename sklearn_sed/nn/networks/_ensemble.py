"""Ensembles: several networks whose outputs are averaged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, cast

import torch
from torch import Tensor, nn

from ._causal import CausalEnsemble
from ._crnn import CRNN
from ._network import Config, Network
from ._probe import LinearProbe


class CRNNEnsemble(Network):
    """The weighted mean of several CRNNs' logits, perhaps joined with a probe.

    Parameters
    ----------
    members : sequence of dict
        Each network's config. All have the same ``time_pool``.
    columns : sequence of sequence of int
        The streams that each reads, and then those of the probe.
    shares : sequence of float
        The weight of each, and then that of the probe.
    probe : dict, optional
        The config of a `LinearProbe`. The result is then the weighted geometric mean of the two
        probabilities, so a sound must convince both.
    """

    def __init__(
        self,
        members: Sequence[Config],
        columns: Sequence[Sequence[int]],
        shares: Sequence[float],
        probe: Config | None = None,
    ) -> None:
        super().__init__()
        self.config = {"members": members, "columns": columns, "shares": shares, "probe": probe}
        self.members = cast(list[CRNN], nn.ModuleList(CRNN(**config) for config in members))
        self.probe = None if probe is None else LinearProbe(**probe)

    @classmethod
    def of(
        cls,
        members: Sequence[CRNN],
        columns: Sequence[Sequence[int]],
        shares: Sequence[float],
        probe: LinearProbe | None = None,
    ) -> Self:
        """Join networks that are already built."""
        configs = {"members": [m.config for m in members], "probe": probe and probe.config}
        ensemble = cls.empty({**configs, "columns": columns, "shares": shares})
        ensemble.members, ensemble.probe = cast(list[CRNN], nn.ModuleList(members)), probe
        return ensemble.eval()

    @property
    def time_pool(self) -> int:
        return self.members[0].time_pool

    @property
    def strides(self) -> list[int]:
        parts: list[CRNN | LinearProbe] = [*self.members, *([self.probe] if self.probe else [])]
        found = {
            column: stride
            for part, columns in zip(parts, self.config["columns"], strict=True)
            for column, stride in zip(columns, part.strides, strict=True)
        }
        return [found[column] for column in range(len(found))]

    def forward(self, *streams: Tensor) -> Tensor:
        inputs = [[streams[k] for k in columns] for columns in self.config["columns"]]
        parts = zip(self.members, inputs, self.config["shares"], strict=False)
        logits = cast(Tensor, sum(share * member(*part) for member, part, share in parts))
        return logits if self.probe is None else self.join(logits, self.probe(*inputs[-1]))

    def join(self, logits: Tensor, probe_logits: Tensor) -> Tensor:
        """Return the logits of the networks and the probe together."""
        weight, softplus = self.config["shares"][-1], nn.functional.softplus
        log_mean = -(1 - weight) * softplus(-logits) - weight * softplus(-probe_logits)
        return log_mean - (1 - log_mean.exp()).clamp(min=1e-7).log()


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
    is_ensemble = isinstance(network, CRNNEnsemble | CausalEnsemble | ModuleEnsemble)
    return list(network.get_submodule("members").children()) if is_ensemble else [network]
