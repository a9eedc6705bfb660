"""A detector around a network that is still in training, for callbacks such as `EpochScoring`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from torch import nn

from ..._core import FeaturesLike, FrameScores, Label, check_streams
from ..._corpus import Corpus
from ..._utils import object_array
from ...nn import Job, Task, predict_frames
from ...runtime import Decoding, Windows, to_frame_scores
from .._base import Detector


class Snapshot(Detector):
    """Predicts with the network's current weights.

    A localizer's two networks train apart, so each is scored with the other's part, the
    directions or the activity, taken from the labels in `corpora`.
    """

    def __init__(
        self,
        network: nn.Module,
        task: Task,
        corpora: Sequence[Corpus],
        windows: Windows,
        decoding: dict[Label, Decoding],
        has_directions: bool,
    ) -> None:
        self.network, self.task, self.corpora = network, task, corpora
        self.windows, self.decoding, self.has_directions = windows, decoding, has_directions
        self.classes_ = object_array(corpora[0].classes)

    @property
    def localizes(self) -> bool:
        return self.has_directions

    @property
    def decoding_(self) -> dict[Label, Decoding]:
        return self.decoding

    def _scores(self, X: FeaturesLike) -> Iterator[FrameScores]:
        layout, rows = self.corpora[0].layout, check_streams(X)
        job = Job(self.network.eval(), self.task, list(range(len(layout.streams))))
        device = next(self.network.parameters()).device
        labels = {
            row[0]: known
            for corpus in self.corpora
            for row, known in zip(corpus.rows, corpus.supervision, strict=True)
        }
        results = predict_frames([job], map(layout.open, rows), self.windows, device)
        for row, outputs in zip(rows, results, strict=True):
            frames = np.arange(len(next(iter(outputs.values()))))
            if "values" not in outputs:
                outputs["values"] = labels[row[0]].activity(frames).astype(np.float32)
            elif self.localizes and "peaks" not in outputs:
                outputs["directions"] = labels[row[0]].sources(frames, 1)[:, :, 0, :3] + 1e-6
            yield to_frame_scores(outputs, layout.frame_rate, self.classes_, row[0].duration)
