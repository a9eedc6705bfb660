"""A linear probe on pretrained embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ._crnn import StreamConfig
from ._network import Network


class LinearProbe(Network):
    """Logits of each class occurring near a step, from the mean embedding around it.

    Parameters
    ----------
    streams : sequence of StreamConfig
    n_classes, time_pool : int
    reach : int
        Steps on either side that are averaged.
    """

    def __init__(
        self, streams: Sequence[StreamConfig], n_classes: int, time_pool: int, reach: int
    ) -> None:
        super().__init__()
        self.config = {
            "streams": streams,
            "n_classes": n_classes,
            "time_pool": time_pool,
            "reach": reach,
        }
        self.linear = nn.Linear(sum(s["bins"] * s["channels"] for s in streams), n_classes)

    @property
    def strides(self) -> list[int]:
        return [stream["stride"] for stream in self.config["streams"]]

    def forward(self, *streams: Tensor, weights: Tensor | None = None) -> Tensor:
        """With ``(batch, steps)`` `weights`, a step counts only so much in the means."""
        rows = []
        for stream, stride in zip(streams, self.strides, strict=True):
            if (pool := self.time_pool // stride) > 1:
                stream = nn.functional.avg_pool2d(stream, (pool, 1), ceil_mode=True)
            rows.append(stream.permute(0, 2, 3, 1).flatten(2))
        # The layer is linear, so averaging its few outputs equals averaging its many inputs.
        logits = self.linear(torch.cat(rows, dim=2)).transpose(1, 2)
        if weights is None:
            return self._averaged(logits)
        total = self._averaged(weights[:, None]).clamp(min=1e-9)
        return self._averaged(logits * weights[:, None]) / total

    def _averaged(self, values: Tensor) -> Tensor:
        """From ``(batch, classes, steps)`` to the mean around each step, with the classes last."""
        reach = self.config["reach"]
        values = nn.functional.pad(values, (reach, reach), mode="replicate")
        return nn.functional.avg_pool1d(values, 2 * reach + 1, 1).transpose(1, 2)
