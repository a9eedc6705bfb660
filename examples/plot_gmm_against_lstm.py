"""
A multi-label LSTM against a GMM
================================

The first paper's experiment: four folds on each scene of TUT Sound Events 2016, scored in
one-second segments. With that data set, run
``python examples/plot_gmm_against_lstm.py TUT-sound-events-2016-development``.
"""

# %%
import argparse

import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from sklearn_sed import GMMEventDetector, MFCCDelta, MultiLabelLSTMDetector
from sklearn_sed.datasets import load_tut_sound_events, make_soundscapes
from sklearn_sed.metrics import segment_error_rate, segment_f1_score

parser = argparse.ArgumentParser(description="Compare a GMM and an LSTM on each scene.")
parser.add_argument("folder", nargs="?", help="TUT Sound Events 2016, development set")
parser.add_argument("--epochs", type=int, help="the LSTM's training length")
options = parser.parse_args()

if options.folder:
    scenes = {s: load_tut_sound_events(options.folder, s) for s in ("home", "residential_area")}
    lstm = MultiLabelLSTMDetector(max_epochs=options.epochs, random_state=0)
else:
    scenes = {f"synthetic {seed}": make_soundscapes(16, random_state=seed) for seed in (1, 2)}
    lstm = MultiLabelLSTMDetector(
        hidden_size=32, block_frames=128, max_epochs=options.epochs or 30, random_state=0
    )

# %%
# The paper's GMM is the DCASE 2016 baseline, whose settings differ from our defaults.
gmm_2016 = GMMEventDetector(
    background="same_files",
    max_frames=None,
    llr_offset=3.2,  # a ratio of 160, summed over 50 frames
    smoothing=1.0,
    min_duration=0.1,
    min_gap=0.1,
    random_state=0,
)
detectors = {"GMM, 2016": gmm_2016, "GMM, default": GMMEventDetector(random_state=0), "LSTM": lstm}

ours = {}
for scene, data in scenes.items():
    X, y = MFCCDelta().fit_transform(data.data), data.target
    ours[scene] = {}
    for name, detector in detectors.items():
        predicted = cross_val_predict(detector, X, y, groups=data.groups, cv=LeaveOneGroupOut())
        ours[scene][name, "ER"] = segment_error_rate(y, predicted)
        ours[scene][name, "F1"] = segment_f1_score(y, predicted)

# %%
paper = {
    "home": [0.95, 0.181, 1.26, 0.287],
    "residential_area": [0.83, 0.352, 0.95, 0.287],
    "mean": [0.89, 0.266, 1.11, 0.287],
}
table = pd.DataFrame(ours).T
table.loc["mean"] = table.mean()
if options.folder:
    print(f"Ours, on {options.folder}:")
else:
    print("Ours, on SYNTHETIC scenes. They are not the paper's data, so don't compare the numbers.")
print(table.round(3).to_string())
print("\nThe paper's, on TUT Sound Events 2016:")
columns = pd.MultiIndex.from_product([["GMM, 2016", "LSTM"], ["ER", "F1"]])
print(pd.DataFrame(paper, index=columns).T.to_string())
