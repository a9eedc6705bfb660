"""The convolutions that a stream passes before the recurrent layer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import cast

import torch
from torch import nn

from ._network import Dropout

EMBEDDING_DROPOUT = 0.4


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
        if x.device.type == "mps":  # where batch norms get wrong gradients from this layout
            column = column.clone(memory_format=torch.contiguous_format)
        return super().forward(column).squeeze(3).transpose(1, 2)


class EmbeddingStem(nn.Sequential):
    """One projection of each frame: the embedding already covers its context."""

    def __init__(self, size: int, width: int, time_pool: int) -> None:
        super().__init__(Dropout(EMBEDDING_DROPOUT), nn.Linear(size, width), nn.ReLU())
        self.width, self.time_pool = width, time_pool

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.time_pool > 1:
            x = nn.functional.avg_pool2d(x, (self.time_pool, 1), ceil_mode=True)
        return super().forward(x.transpose(1, 2).flatten(2))


class MaxPool(nn.MaxPool2d):
    """Without gradients no indices are needed, and comparing slices is five times faster."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if torch.is_grad_enabled() or x.device.type != "cpu" or _is_recorded():
            return super().forward(x)
        size = cast(tuple[int, int], self.kernel_size)
        for axis, step in enumerate(size, start=2):
            if extra := -x.shape[axis] % step:
                x = torch.cat([x, *[x.narrow(axis, -1, 1)] * extra], dim=axis)
            x = reduce(torch.maximum, x.unflatten(axis, (-1, step)).unbind(axis + 1))
        return x


def _is_recorded() -> bool:
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def _block(inputs: int, outputs: int, kernel: tuple[int, int], pool: tuple[int, int]) -> nn.Module:
    # Pooling comes first, so normalization and ReLU see a fraction of the values.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=(kernel[0] // 2, kernel[1] // 2), bias=False),
        nn.Identity() if pool == (1, 1) else MaxPool(pool, ceil_mode=True),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
