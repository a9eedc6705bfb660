"""The convolutional recurrent network, for detection or localization."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from ._direction import DirectionHead, to_direction
from ._gru import BiGRU
from ._network import Dropout, Network, Tensors

DROPOUT = 0.1


class CRNN(Network):
    """A convolution stem for each stream (``cnn``), a bidirectional GRU (``bgru``), and a head.

    Parameters
    ----------
    streams : sequence of dict
        Each stream's ``bins`` and ``channels``, and two flags. A ``banded`` stream's bins are
        frequency bands, which get 2-D convolutions; in the others, such as GCC lags or an
        embedding, each bin has its own meaning and becomes an input channel. The direction head
        reads the ``spatial`` streams, except their first ``levels`` channels, which say how loud
        each band is.
    n_classes : int
    output : {"activity", "direction"}
    filters : sequence of int
        Filters in each block of a 2-D stem.
    hidden_size, n_layers : int
        Of the GRU.
    time_pool : int
        Input frames a GRU step. Outputs are interpolated back to the input's frames.
    """

    def __init__(
        self,
        streams: Sequence[dict[str, Any]],
        n_classes: int,
        output: str,
        filters: Sequence[int],
        hidden_size: int,
        n_layers: int,
        time_pool: int,
    ) -> None:
        super().__init__()
        self.config = {
            "streams": streams,
            "n_classes": n_classes,
            "output": output,
            "filters": filters,
            "hidden_size": hidden_size,
            "n_layers": n_layers,
            "time_pool": time_pool,
        }
        stems = [
            BandStem(stream["bins"], stream["channels"], filters, time_pool)
            if stream["banded"]
            else VectorStem(stream["bins"] * stream["channels"], 3 * filters[-1] // 2, time_pool)
            for stream in streams
        ]
        self.cnn = nn.ModuleList(stems)
        self.bgru = BiGRU(sum(stem.width for stem in stems), hidden_size, n_layers)
        self.dropout = Dropout(DROPOUT)
        self.head: Any
        if output == "activity":
            self.head = nn.Linear(2 * hidden_size, n_classes)
        else:
            size = sum(s["bins"] * (s["channels"] - s["levels"]) for s in streams if s["spatial"])
            self.head = DirectionHead(2 * hidden_size, size, n_classes)

    def set_prior(self, logits: torch.Tensor) -> None:
        if self.config["output"] == "activity":
            self.head.bias.data.copy_(logits)

    def forward(self, streams: Sequence[torch.Tensor]) -> Tensors:
        name, state = self.config["output"], self._state(streams)
        if name == "activity":
            values = self.head(state).float()
        else:
            values = to_direction(self.head(state, self._evidence(streams), None))
        return {name: self._unpool(values)[:, : streams[0].shape[2]]}

    def paired(self, streams: Sequence[torch.Tensor], target: Tensors) -> tuple[Tensors, Tensors]:
        if self.config["output"] == "activity":
            return self(streams), target
        # Scoring the grid is costly, so only steps and classes with a known direction get it.
        pool, frames = self.config["time_pool"], streams[0].shape[2]
        centres = (torch.arange(0, frames, pool) + pool // 2).clamp(max=frames - 1)
        vectors = target["direction"][:, centres]
        wanted = (vectors != 0).any(dim=3) & (target["valid"][:, centres, None] > 0)
        logits = self.head(self._state(streams), self._evidence(streams), wanted)
        return {"direction": logits}, {"direction": vectors[wanted]}

    def _state(self, streams: Sequence[torch.Tensor]) -> torch.Tensor:
        parts = [stem(stream) for stem, stream in zip(self.cnn, streams, strict=True)]
        return self.bgru(self.dropout(torch.cat(parts, -1)))

    def _evidence(self, streams: Sequence[torch.Tensor]) -> torch.Tensor:
        kinds, parts = self.config["streams"], []
        levels = {
            kind["bins"]: stream[:, : kind["levels"]].mean(dim=1, keepdim=True)
            for stream, kind in zip(streams, kinds, strict=True)
            if kind["levels"]
        }
        for stream, kind in zip(streams, kinds, strict=True):
            if kind["spatial"]:
                part = stream[:, kind["levels"] :]
                if kind["banded"] and kind["bins"] in levels:
                    # A quiet band's direction is that of the noise.
                    part = part * nn.functional.softplus(levels[kind["bins"]], beta=3)
                part = nn.functional.avg_pool2d(part, (self.config["time_pool"], 1), ceil_mode=True)
                parts.append(part.transpose(1, 2).flatten(2))
        return torch.cat(parts, dim=2)

    def _unpool(self, y: torch.Tensor) -> torch.Tensor:
        pool = self.config["time_pool"]
        if pool == 1:
            return y
        image = y.flatten(2).transpose(1, 2).unsqueeze(3)
        image = nn.functional.interpolate(image, scale_factor=(pool, 1), mode="bilinear")
        return image.squeeze(3).transpose(1, 2).unflatten(2, y.shape[2:])


class BandStem(nn.Sequential):
    """3x3 blocks that each halve the frequency axis; the first two also pool time."""

    def __init__(self, bins: int, channels: int, filters: Sequence[int], time_pool: int) -> None:
        first = time_pool if len(filters) == 1 or time_pool % 2 else 2
        pools = [first, time_pool // first, *[1] * len(filters)]
        blocks = []
        for count, pool in zip(filters, pools, strict=False):
            blocks.append(_block(channels, count, (3, 3), (pool, 2)))
            channels, bins = count, (bins + 1) // 2
        super().__init__(*blocks)
        self.width = channels * bins

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x).permute(0, 2, 3, 1).flatten(2)


class VectorStem(nn.Sequential):
    """Convolutions over time alone: pooling over GCC lags would discard the direction."""

    def __init__(self, size: int, width: int, time_pool: int) -> None:
        super().__init__(
            _block(size, width, (3, 1), (time_pool, 1)),
            _block(width, width, (3, 1), (1, 1)),
        )
        self.width = width

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        column = x.transpose(1, 2).flatten(2).unsqueeze(2).permute(0, 3, 1, 2)
        return super().forward(column).squeeze(3).transpose(1, 2)


def _block(inputs: int, outputs: int, kernel: tuple[int, int], pool: tuple[int, int]) -> nn.Module:
    # Pooling comes first, so normalization and ReLU see a fraction of the values.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=(kernel[0] // 2, kernel[1] // 2), bias=False),
        nn.Identity() if pool == (1, 1) else nn.MaxPool2d(pool, ceil_mode=True),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
