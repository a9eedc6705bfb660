"""
Quick start
===========

Cross-validate a detector, fit it, and look at what it finds. To use your own labelled
recordings, run ``python examples/plot_quick_start.py FOLDER``.
"""

# %%
# ``X`` holds whole recordings, and ``y`` the events in each.
import argparse

import matplotlib.pyplot as plt
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_sed import GMMEventDetector, MFCCDelta
from sklearn_sed.datasets import load_folder, make_soundscapes
from sklearn_sed.metrics import class_report, segment_f1_score
from sklearn_sed.plot import EventDisplay

parser = argparse.ArgumentParser(description="Cross-validate and fit a detector.")
parser.add_argument("folder", nargs="?", help="recordings, with their annotations")
folder = parser.parse_args().folder

data = load_folder(folder) if folder else make_soundscapes()
X, y = data.data, data.target
print("Your recordings." if folder else "Synthetic scenes.")
print(y[0].to_dataframe().round(2))

# %%
# Each recording is predicted by a model that saw nothing of its group. The GMM fits in
# seconds; ``make_detector()`` takes minutes and is far better.
model = make_pipeline(MFCCDelta(), GMMEventDetector(random_state=0))
folds = GroupKFold(min(4, len(set(data.groups))))
predicted = cross_val_predict(model, X, y, groups=data.groups, cv=folds)
print(f"F1: {segment_f1_score(y, predicted):.2f}")
print(class_report(y, predicted).round(2).to_string())

# %%
# Fit on all recordings but the first, and draw that one.
model.fit(X[1:], y[1:])
EventDisplay.from_estimator(model, X[0], y[0])
plt.show()
