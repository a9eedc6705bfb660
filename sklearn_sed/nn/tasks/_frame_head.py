"""The direction head for spatial features of whole frames, such as GCC-PHAT."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType

import torch
from torch import Tensor, nn

from ..networks import StreamConfig
from ._direction_head import DirectionHead, DirectionSettings, time_kernels

REACHES = (2.0, 4.0, 8.0, 8.0, 16.0, 16.0)  # in steps; each averages one group of features
_DIFFERENCE_GAIN = 3.0  # channels differ by far less than levels vary


class FrameDirectionHead(DirectionHead):
    """Projects each frame's spatial features, and gathers them over time for each class.

    One frame's spatial features are noisy, and follow whichever sound is loudest. So they are
    averaged over time, with fixed exponential kernels. The recurrent state gives each step and
    class a gain before that average and one after it, which may be negative. All classes share
    the layers from the average to a direction, which helps when examples are few.

    It reads the ``spatial`` streams, and band levels for level differences and distances.
    A stream's first ``levels`` channels are band levels.
    """

    def __init__(
        self,
        state_size: int,
        streams: Sequence[StreamConfig],
        time_pool: int,
        task: DirectionSettings,
    ) -> None:
        super().__init__(streams, time_pool, task)
        size = sum(s["bins"] * (s["channels"] - s["levels"]) for s in streams if s["spatial"])
        size += sum(s["bins"] * s["levels"] for s in streams if self._compares(s))
        size += sum(s["bins"] for s in streams if s["levels"] and task.distance)
        width = len(REACHES) * max(4, state_size // 4)
        self.evidence = nn.Linear(size, width)
        self.relevance = nn.Linear(state_size, 2 * task.n_classes * len(REACHES))
        self._add_outputs(width, state_size)

    def _gather(
        self, state: Tensor, streams: Sequence[Tensor], wanted: Tensor | EllipsisType, every: int
    ) -> Tensor:
        groups, steps = len(REACHES), state.shape[1]
        values = self.evidence(self._evidence(streams))
        values = values.unflatten(2, (groups, 1, -1)).permute(2, 1, 0, 3, 4)
        weights = self.relevance(state).unflatten(2, (2, groups, -1, 1)).permute(2, 3, 1, 0, 4, 5)
        before_pooling, after_pooling = 0.5 + 2 * weights
        kernels = time_kernels(REACHES, steps, every, state.device)
        weighted = before_pooling.contiguous() * values.contiguous()
        pooled = (kernels @ weighted.flatten(2)).view(groups, -1, *weighted.shape[2:])
        pooled = pooled.permute(2, 1, 3, 0, 4)
        pooled = pooled[wanted] * (0.5 + after_pooling[:, ::every].permute(2, 1, 3, 0, 4)[wanted])
        return 2 * pooled.flatten(-2)

    def _compares(self, stream: StreamConfig) -> bool:
        return self.task.level_differences and stream["levels"] > 1

    def _evidence(self, streams: Sequence[Tensor]) -> Tensor:
        pairs = list(zip(streams, self.streams, strict=True))
        levels = {
            kind["bins"]: stream[:, : kind["levels"]].mean(dim=1, keepdim=True)
            for stream, kind in pairs
            if kind["levels"]
        }
        pooled = []
        for stream, kind in pairs:
            parts = [stream[:, kind["levels"] :]] if kind["spatial"] else []
            if self._compares(kind):
                channels = stream[:, : kind["levels"]]
                parts.append(_DIFFERENCE_GAIN * (channels - channels.mean(dim=1, keepdim=True)))
            if self.task.distance and kind["levels"]:
                parts.append(levels[kind["bins"]])
            for part in parts:
                if kind["stem"] == "bands" and kind["bins"] in levels:
                    # A quiet band's direction is that of the noise.
                    part = part * nn.functional.softplus(levels[kind["bins"]], beta=3)
                size = (self.time_pool // kind["stride"], 1)
                part = nn.functional.avg_pool2d(part, size, ceil_mode=True)
                pooled.append(part.transpose(1, 2).flatten(2))
        return torch.cat(pooled, dim=2)
