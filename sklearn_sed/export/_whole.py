"""The stages joined into one graph, from samples to frame scores."""

from __future__ import annotations

import math

import torch
from torch import nn

from ..runtime import Chain, Reach, Windows, common_length, nearest_rows
from ._stages import DetectorStage, Exportable, FeatureStage, LevelStage, Tensors


class WholeGraph(nn.Module):
    """What `predict_proba` computes for ``(channels, n)`` samples at the model's rate."""

    def __init__(self, model: Exportable) -> None:
        super().__init__()
        self.layout, self.windows = model.detector.layout_, model.chain.windows
        columns = range(len(model.featurizers))
        self.features, self.detector = FeatureStage(model, columns), DetectorStage(model)
        self.levels = nn.ModuleList(LevelStage(self.layout, k) for k in columns)

    def forward(self, samples: torch.Tensor) -> Tensors:
        stages = zip(self.levels, self.features(samples).values(), strict=True)
        streams = [level(features) for level, features in stages]
        counts = [torch.as_tensor(stream["values"].shape[0]) for stream in streams]
        count = common_length(counts, self.layout.ratios, torch)
        frames = torch.arange(count)  # type: ignore[call-overload]
        values: list[torch.Tensor] = []
        levels: Tensors = {}
        for stream, ratio, n_rows in zip(streams, self.layout.ratios, counts, strict=True):
            rows = nearest_rows(frames, ratio, n_rows, torch)
            values.append(stream.pop("values")[rows])
            levels |= {name: part[rows] for name, part in stream.items()}
        if (windows := self.windows) is None:
            outputs = {name: part[0] for name, part in self.detector(frames[None], *values).items()}
        else:
            numbers = torch.arange(windows.count(count))  # type: ignore[call-overload]
            outputs = self.detector(windows.frames(numbers, count, torch), *values)
            outputs = windows.average(outputs, frames, count, xp=torch)
        return {"scores": outputs.pop("values").clip(0, 1), **outputs, **levels}


def reach_of(chain: Chain) -> Reach:
    """Return the context that a block of audio needs for its scores to equal the whole's."""
    hop = min(extractor.reach.hop for extractor in chain.extractors)
    windows = chain.windows or Windows(0, 1, 0)
    before = after = 0
    period = windows.hop * hop
    for extractor, leveler in zip(chain.extractors, chain.levelers, strict=True):
        audio, level = extractor.reach, leveler.reach
        is_slow = audio.hop != hop  # its nearest frame may lie ahead, and halves round to even
        before = max(before, (audio.before + level.before + level.period + is_slow) * audio.hop)
        after = max(after, (max(audio.start, audio.after + level.after) + is_slow) * audio.hop)
        period = math.lcm(period, math.lcm(audio.period, level.period, 1 + is_slow) * audio.hop)
    return Reach(
        hop,
        math.ceil(before / hop) + windows.length,
        math.ceil(after / hop) + (0 if windows.causal else windows.length),
        period // hop,
    )
