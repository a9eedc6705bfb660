"""The convolutional recurrent network, for any task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from ._gru import BiGRU
from ._network import Dropout, Network
from ._stems import BandStem, EmbeddingStem, VectorStem

DROPOUT = 0.1


class CRNN(Network):
    """A convolution stem for each stream (``cnn``), a bidirectional GRU (``bgru``), and a head.

    Parameters
    ----------
    streams : sequence of dict
        Each stream's ``bins``, ``channels``, ``stem`` and ``stride``, and whatever the task's head
        needs to know. The stem ``"bands"`` has 2-D convolutions. In ``"vector"``, for such as GCC
        lags, and in ``"embedding"``, each bin has its own meaning and becomes an input channel.
    task : Task
        Builds the head.
    filters : sequence of int
        Filters in each block of a 2-D stem.
    hidden_size, n_layers : int
        Of the GRU.
    time_pool : int
        Frames a GRU step.
    """

    def __init__(
        self,
        streams: Sequence[dict[str, Any]],
        task: Any,
        filters: Sequence[int],
        hidden_size: int,
        n_layers: int,
        time_pool: int,
    ) -> None:
        super().__init__()
        self.config = {
            "streams": streams,
            "task": task,
            "filters": filters,
            "hidden_size": hidden_size,
            "n_layers": n_layers,
            "time_pool": time_pool,
        }
        stems = [_stem(stream, filters, time_pool // stream["stride"]) for stream in streams]
        self.cnn = nn.ModuleList(stems)
        self.bgru = BiGRU(sum(stem.width for stem in stems), hidden_size, n_layers)
        self.dropout = Dropout(DROPOUT)
        self.head = task.head(2 * hidden_size, streams, time_pool)

    @property
    def strides(self) -> list[int]:
        return [stream["stride"] for stream in self.config["streams"]]

    def set_prior(self, logits: torch.Tensor) -> None:
        self.head.bias.data.copy_(logits)

    def forward(self, *streams: torch.Tensor, **head_options: Any) -> torch.Tensor:
        parts = [stem(stream) for stem, stream in zip(self.cnn, streams, strict=True)]
        return self.head(self.bgru(self.dropout(torch.cat(parts, -1))), streams, **head_options)


def _stem(stream: dict[str, Any], filters: Sequence[int], pool: int) -> Any:
    if stream["stem"] == "bands":
        return BandStem(stream["bins"], stream["channels"], filters, pool)
    cls = {"vector": VectorStem, "embedding": EmbeddingStem}[stream["stem"]]
    return cls(stream["bins"] * stream["channels"], 3 * filters[-1] // 2, pool)
