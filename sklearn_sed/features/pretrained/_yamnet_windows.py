"""YAMNet as a model of windows: the last layer, or the class scores, of each patch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from ._base import EmbeddingRecipe
from ._encoder import Encoder
from ._signals import BANDS, SAMPLE_RATE, WINDOW
from ._yamnet_file import read_classifier, read_convolutions
from ._yamnet_network import PATCH, STEP, YAMNet

PATCH_SAMPLES = (PATCH - 1) * STEP + WINDOW


def yamnet_encoder(path: Path, name: str, classifies: bool) -> Encoder:
    recipe = EmbeddingRecipe(SAMPLE_RATE, STEP, None, name=name, sha256=None, scaling="none")
    network = YAMNet(read_convolutions(path), recipe)
    classifier = read_classifier(path) if classifies else None

    def run(windows: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            frames = torch.from_numpy(windows).unfold(1, WINDOW, STEP).reshape(1, -1, WINDOW)
            patches = (network.bands(frames).reshape(-1, PATCH, BANDS) + 0.001).log()
            embedding = network.maps(patches)[-1].mean(dim=1).numpy()
        return embedding if classifier is None else embedding @ classifier[0].T + classifier[1]

    return Encoder(name, run, SAMPLE_RATE, PATCH_SAMPLES, scaling="peak", activation="sigmoid")
