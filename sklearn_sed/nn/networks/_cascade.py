"""Predicting with an ensemble whose later parts run only where the earlier ones find something."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from ._crnn import CRNN
from ._ensemble import CRNNEnsemble
from ._frozen import FrozenCRNN
from ._network import Network

HIGHEST_THRESHOLD = 0.1  # by default; users list events down to this score
# The default is also at most these shares of the events' threshold: by itself, and once a sure
# probe has lifted it.
NETWORK_SHARE, PROBE_SHARE = 0.3, 0.5
MARGIN = 3  # steps on either side of a find that later networks hear; convolutions reach as far
_RAMP = 0.2  # logits under the threshold over which a step fades in, so that rounding can't matter
_SURE = 20.0  # a logit


class Cascade(Network):
    """Each network refines the mean of those before it, where that exceeds `threshold`.

    So does the probe, which then needs embeddings only within its reach of those steps. Elsewhere
    the scores stay as they were. With a `threshold` of 0, this computes what the ensemble does.
    """

    def __init__(self, ensemble: CRNNEnsemble, threshold: float) -> None:
        super().__init__()
        self.ensemble, self.config, self.threshold = ensemble, ensemble.config, threshold
        self.members = nn.ModuleList(map(FrozenCRNN, ensemble.members))
        self.eval()

    @property
    def time_pool(self) -> int:
        return self.ensemble.time_pool

    @property
    def strides(self) -> list[int]:
        return self.ensemble.strides

    @property
    def probe_columns(self) -> list[int]:
        return list(self.config["columns"][-1]) if self.ensemble.probe else []

    def forward(self, *streams: Tensor) -> Tensor:
        logits = self.network_logits(streams)
        if self.ensemble.probe is None:
            return logits
        return self.with_probe(logits, *(streams[k] for k in self.probe_columns))

    def network_logits(self, streams: Sequence[Tensor] | Mapping[int, Tensor]) -> Tensor:
        """Return the networks' mean. It doesn't read the probe's streams."""
        parts = zip(self.members, self.config["columns"], self.config["shares"], strict=False)
        first, columns, total = next(parts)
        logits = first(*(streams[k] for k in columns))
        for member, columns, share in parts:
            weights, total = self._weights(logits, MARGIN), total + share
            more = member(*(streams[k] for k in columns), weights=weights)
            logits = _blend(logits, logits + (more - logits) * (share / total), weights)
        return logits * total

    def probe_weights(self, logits: Tensor) -> Tensor | None:
        """Return ``(batch, steps)``, which is 0 where the probe reads no embedding."""
        assert self.ensemble.probe is not None
        return self._weights(logits, max(MARGIN, self.ensemble.probe.config["reach"]))

    def with_probe(self, logits: Tensor, *embeddings: Tensor) -> Tensor:
        assert self.ensemble.probe is not None
        weights = self.probe_weights(logits)
        joined = self.ensemble.join(logits, self.ensemble.probe(*embeddings, weights=weights))
        return _blend(logits, joined, weights)

    def _weights(self, logits: Tensor, margin: int) -> Tensor | None:
        """Return 1 for the steps within `margin` of a score above the threshold; None for all."""
        if not self.threshold:
            return None
        above = logits.amax(dim=2) - math.log(self.threshold / (1 - self.threshold))
        weights = (above / _RAMP + 1).clamp(0, 1)
        return nn.functional.max_pool1d(weights[:, None], 2 * margin + 1, 1, margin)[:, 0]


def _blend(old: Tensor, new: Tensor, weights: Tensor | None) -> Tensor:
    return new if weights is None else old + weights[..., None] * (new - old)


def default_cascade_level(network: nn.Module, event_threshold: float) -> float:
    """Return the networks' score under which the rest is unlikely to make an event of it."""
    highest = min(HIGHEST_THRESHOLD, NETWORK_SHARE * event_threshold)
    if not isinstance(network, CRNNEnsemble) or network.probe is None:
        return round(highest, 3)
    scores = torch.linspace(1e-3, HIGHEST_THRESHOLD, 100, dtype=torch.float64)
    lifted = network.join(scores.logit(), torch.full_like(scores, _SURE)).sigmoid()
    safe = scores[(lifted <= PROBE_SHARE * event_threshold) & (scores <= highest)]
    return round(float(safe[-1]), 3) if len(safe) else 0.0


def for_prediction(network: nn.Module, cascade_level: float) -> nn.Module:
    """Return the quicker form of a trained network, or the network itself if it has none."""
    if type(network) is CRNN:
        return FrozenCRNN(network)
    return Cascade(network, cascade_level) if isinstance(network, CRNNEnsemble) else network
