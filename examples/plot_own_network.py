"""
Your own network
================

Any torch module gets the batches, augmentation, windows and decoding of the built-in detectors.
"""

# %%
# ``forward`` gets a ``(batch, channels, frames, bins)`` tensor for each stream, and returns
# ``(batch, steps, classes)`` logits. This one takes a step every second frame.
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline
from torch import nn

from sklearn_sed import MelBandEnergy, NetworkDetector
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import load_model, save_model
from sklearn_sed.plot import EventDisplay


class Dilated(nn.Module):
    def __init__(self, shapes, n_classes):
        super().__init__()
        [(bins, channels)] = shapes
        layers = [nn.Conv1d(bins * channels, 64, 4, stride=2, padding=1), nn.ReLU()]
        for dilation in (1, 2, 4):
            layers += [nn.Conv1d(64, 64, 3, padding=dilation, dilation=dilation), nn.ReLU()]
        self.encoder = nn.Sequential(*layers)
        self.out = nn.Linear(64, n_classes)

    def forward(self, mel):
        return self.out(self.encoder(mel.transpose(2, 3).flatten(1, 2)).transpose(1, 2))


data = make_soundscapes()
X, y = data.data, data.target
model = make_pipeline(MelBandEnergy(), NetworkDetector(Dilated, random_state=0)).fit(X[2:], y[2:])
print(f"F1 on two synthetic scenes: {model.score(X[:2], y[:2]):.2f}")

# %%
# A model file holds no code, so loading it needs the class again.
with tempfile.TemporaryDirectory() as folder:
    save_model(model, Path(folder, "my.model"))
    loaded = load_model(Path(folder, "my.model"), trusted=[Dilated])
EventDisplay.from_estimator(loaded, X[0], y[0])
plt.show()
