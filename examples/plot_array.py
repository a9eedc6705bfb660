"""
Directions without labelled directions
======================================

Train a detector on times and classes alone, and let the geometry of a microphone array say where
each event came from.
"""

# %%
# The scenes know their directions, but the detector is not told them.
import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sklearn_sed import ArrayLocalizer, GMMEventDetector, MFCCDelta
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.metrics import seld_scores
from sklearn_sed.plot import DirectionDisplay

scenes = make_soundscapes(12, mic_positions="tetrahedral", snr=(5, 20), moving=0.5)
X, y = scenes.data, scenes.target
times = [[(event.onset, event.offset, event.label) for event in events] for events in y]

detector = make_pipeline(MFCCDelta(), GMMEventDetector(random_state=0))
model = ArrayLocalizer(detector, mic_positions="tetrahedral").fit(X[3:], times[3:])

# %%
# A source that moves gets a trajectory.
found = model.predict(X[:3])
print("Synthetic scenes:", seld_scores(y[:3], found))
DirectionDisplay.from_estimator(model, X[0], y[0])
plt.show()
