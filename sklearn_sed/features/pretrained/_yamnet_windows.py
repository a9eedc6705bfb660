"""YAMNet as a model of windows: the last layer, or the class scores, of each patch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import nn

from .._traced import framed
from ._base import EmbeddingRecipe
from ._encoder import Encoder
from ._signals import BANDS, SAMPLE_RATE, WINDOW
from ._yamnet_file import read_classifier, read_convolutions
from ._yamnet_network import PATCH, STEP, YAMNet

PATCH_SAMPLES = (PATCH - 1) * STEP + WINDOW


class YAMNetWindows(nn.Module):
    """From ``(windows, 15600)`` samples to the last layer or, if it `classifies`, to logits."""

    def __init__(self, path: Path, name: str, classifies: bool) -> None:
        super().__init__()
        recipe = EmbeddingRecipe(
            SAMPLE_RATE, STEP, None, name=name, sha256=None, scaling="none", downmix="mean"
        )
        self.network = YAMNet(read_convolutions(path), recipe)
        self.classifier = list(map(torch.tensor, read_classifier(path))) if classifies else None

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        frames = framed(windows, WINDOW, STEP).reshape(1, -1, WINDOW)
        patches = (self.network.bands(frames).reshape(-1, PATCH, BANDS) + 0.001).log()
        embedding = self.network.maps(patches)[-1].mean(dim=1)
        return nn.functional.linear(embedding, *self.classifier) if self.classifier else embedding


def yamnet_encoder(path: Path, name: str, classifies: bool) -> Encoder:
    module = YAMNetWindows(path, name, classifies)

    @torch.inference_mode()
    def run(windows: np.ndarray) -> np.ndarray:
        return module(torch.from_numpy(windows)).numpy()

    return Encoder(
        name, run, SAMPLE_RATE, PATCH_SAMPLES, scaling="peak", activation="sigmoid", module=module
    )
