"""
Validation and early stopping
=============================

Set some groups aside, watch the loss on them, and stop when it no longer falls.
"""

# %%
# skorch's callbacks work as its documentation says. A scheduler replaces the default schedule.
import matplotlib.pyplot as plt
from skorch.callbacks import EarlyStopping, LRScheduler

from sklearn_sed import CRNNDetector, MelBandEnergy
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.plot import TrainingCurveDisplay

data = make_soundscapes()
detector = CRNNDetector(
    max_epochs=60,
    validation_fraction=0.25,
    callbacks=[
        LRScheduler("ReduceLROnPlateau", monitor="valid_loss", patience=2, factor=0.3),
        EarlyStopping(patience=6, load_best=True),
    ],
    random_state=0,
)
detector.fit(MelBandEnergy().fit_transform(data.data), data.target, groups=data.groups)
best = min(detector.history_, key=lambda epoch: epoch["valid_loss"])
print(f"On synthetic scenes, epoch {best['epoch']} of {len(detector.history_)} was the best.")

TrainingCurveDisplay.from_estimator(detector)
plt.show()
