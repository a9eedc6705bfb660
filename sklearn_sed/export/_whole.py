"""The stages joined into one graph, from samples to frame scores."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np
import torch
from torch import nn

from .._core import same_rate
from ..runtime import NOT_AVERAGED, Chain, Reach, Windows
from ._stages import DetectorStage, FeatureStage, LevelStage, Tensors


class Whole(nn.Module):
    """What `predict_proba` computes for ``(channels, n)`` samples at the model's rate."""

    def __init__(self, chain: Chain) -> None:
        super().__init__()
        self.layout, self.windows = chain.detector.layout_, chain.windows
        columns = range(len(chain.extractors))
        self.features = FeatureStage(chain, columns)
        self.levels = nn.ModuleList(LevelStage(self.layout, k) for k in columns)
        self.detector = DetectorStage(chain.detector)

    def forward(self, samples: torch.Tensor) -> Tensors:
        stages = zip(self.levels, self.features(samples).values(), strict=True)
        streams = [level(features) for level, features in stages]
        ratios = [own.frame_rate / self.layout.frame_rate for own in self.layout.streams]
        counts = [torch.as_tensor(stream["values"].shape[0]) for stream in streams]
        count = reduce(
            torch.minimum, [n for n, r in zip(counts, ratios, strict=True) if same_rate(r, 1)]
        )
        frames, values = torch.arange(count), []  # type: ignore[call-overload]
        levels: Tensors = {}
        for stream, ratio, own in zip(streams, ratios, counts, strict=True):
            exact = torch.tensor(ratio, dtype=torch.float64)
            nearest = (frames.double() * exact).round().long().clamp(max=own - 1)
            values.append(stream.pop("values")[nearest])
            levels |= {name: part[nearest] for name, part in stream.items()}
        if self.windows is None:
            outputs = {name: part[0] for name, part in self.detector(frames[None], *values).items()}
        else:
            starts, length = _lay_out(self.windows, count)
            rows = (starts[:, None] + torch.arange(length)) % count  # type: ignore[call-overload]
            outputs = _blend(self.windows, self.detector(rows, *values), starts, length, frames)
        return {"scores": outputs.pop("values").clip(0, 1), **outputs, **levels}


def _lay_out(windows: Windows, count: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """`Windows.starts` and `length_for`, for a count that is known only when the graph runs."""
    length = torch.tensor(windows.length)
    last = count - 1 if windows.causal else (count - length).clamp(min=0)
    end = count if windows.causal else last + windows.hop
    starts = torch.arange(0, end, windows.hop).minimum(last)  # type: ignore[call-overload]
    if not windows.causal and windows.shortest != windows.length:
        length = torch.where(count <= windows.shortest, windows.shortest, length)
    return starts, length


def _blend(
    windows: Windows,
    outputs: Tensors,
    starts: torch.Tensor,
    length: torch.Tensor,
    frames: torch.Tensor,
) -> Tensors:
    """Let each frame gather from the few windows that may cover it."""
    latest = (frames // windows.hop + 1).clamp(max=starts.shape[0] - 1)
    numbers = latest[:, None] + torch.arange(-math.ceil(windows.length / windows.hop), 1)
    positions = frames[:, None] - starts[numbers.clamp(min=0)]
    covers = (numbers >= 0) & (positions >= 0) & (positions < length)
    short = np.resize(windows.weights(windows.shortest), windows.length)
    table = torch.from_numpy(np.stack([windows.weights(windows.length), short]))
    weights = table[(length < windows.length).long()][positions * covers] * covers
    rows = (numbers * length + positions) * covers
    best = rows.gather(1, weights.argmax(dim=1, keepdim=True))[:, 0]
    shares, blended = weights / weights.sum(dim=1, keepdim=True), {}
    for name, values in outputs.items():
        flat, spread = values.flatten(0, 1), shares[(..., *[None] * (values.ndim - 2))]
        blended[name] = flat[best] if name in NOT_AVERAGED else (flat[rows] * spread).sum(dim=1)
    return blended


def reach_of(chain: Chain) -> Reach:
    """Return the context with which the graph gives, for a block, the frames of the whole."""
    hop = min(extractor.reach.hop for extractor in chain.extractors)
    windows = chain.windows or Windows(0, 1, 0)
    before = after = 0
    period = windows.hop * hop
    for extractor, leveler in zip(chain.extractors, chain.levelers, strict=True):
        own, level = extractor.reach, leveler.reach
        is_slow = own.hop != hop  # its nearest frame may lie ahead, and halves round to even
        before = max(before, (own.before + level.before + level.period + is_slow) * own.hop)
        after = max(after, (max(own.start, own.after + level.after) + is_slow) * own.hop)
        period = math.lcm(period, math.lcm(own.period, level.period, 1 + is_slow) * own.hop)
    return Reach(
        hop,
        math.ceil(before / hop) + windows.length,
        math.ceil(after / hop) + (0 if windows.causal else windows.length),
        period // hop,
    )
