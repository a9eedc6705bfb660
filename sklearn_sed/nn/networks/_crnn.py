"""The convolutional recurrent network, for any task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypedDict

import torch
from torch import nn

from ._gru import BiGRU
from ._network import Dropout, Network
from ._stems import BandStem, EmbeddingStem, VectorStem

DROPOUT = 0.1


class StreamConfig(TypedDict):
    """One input stream, as a CRNN reads it.

    The `stem` "bands" has 2-D convolutions. In "vector", for such as GCC lags, and in "embedding",
    each bin becomes an input channel. With "none", only the head reads the stream. One frame in
    `stride` is read. For the direction head, the first `levels` channels are band levels, and
    `spatial` says whether the others tell a direction.
    """

    bins: int
    channels: int
    stem: str
    stride: int
    levels: int
    spatial: bool


class HeadBuilder(Protocol):
    def head(self, width: int, streams: Sequence[StreamConfig], time_pool: int) -> nn.Module:
        """Return the last module, which maps (recurrent state, streams) to the task's output."""


class CRNN(Network):
    """A convolution stem for each stream (``cnn``), a bidirectional GRU (``bgru``), and a head.

    Parameters
    ----------
    streams : sequence of StreamConfig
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
        streams: Sequence[StreamConfig],
        task: HeadBuilder,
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
        self.stem_columns = [k for k, stream in enumerate(streams) if stream["stem"] != "none"]
        stems = [
            _stem(streams[k], filters, time_pool // streams[k]["stride"]) for k in self.stem_columns
        ]
        self.cnn = nn.ModuleList(stems)
        self.bgru = BiGRU(sum(stem.width for stem in stems), hidden_size, n_layers)
        self.dropout = Dropout(DROPOUT)
        self.head = task.head(2 * hidden_size, streams, time_pool)

    @property
    def strides(self) -> list[int]:
        return [stream["stride"] for stream in self.config["streams"]]

    def set_prior(self, logits: torch.Tensor) -> None:
        self.get_parameter("head.bias").data.copy_(logits)

    def forward(self, *streams: torch.Tensor, **head_options: object) -> torch.Tensor:
        parts = [stem(streams[k]) for stem, k in zip(self.cnn, self.stem_columns, strict=True)]
        return self.head(self.bgru(self.dropout(torch.cat(parts, -1))), streams, **head_options)


def _stem(
    stream: StreamConfig, filters: Sequence[int], pool: int
) -> BandStem | VectorStem | EmbeddingStem:
    if stream["stem"] == "bands":
        return BandStem(stream["bins"], stream["channels"], filters, pool)
    cls = VectorStem if stream["stem"] == "vector" else EmbeddingStem
    return cls(stream["bins"] * stream["channels"], 3 * filters[-1] // 2, pool)
