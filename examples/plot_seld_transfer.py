"""
Transfer between detection and localization
===========================================

The second paper's experiment, as a grid search over seven conditions. With the DCASE 2020
Task 3 data, run ``python examples/plot_seld_transfer.py TAU-NIGENS-2020``; on a CPU that takes
hours.
"""

# %%
import argparse
import tempfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_union

from sklearn_sed import CRNNSELD, GCCPHAT, MelBandEnergy
from sklearn_sed.datasets import load_dcase_seld, make_soundscapes
from sklearn_sed.metrics import seld_scorers
from sklearn_sed.plot import TransferGridDisplay

parser = argparse.ArgumentParser(description="Compare seven ways of transfer.")
parser.add_argument("folder", nargs="?", help="holds mic_dev and metadata_dev")
parser.add_argument("--epochs", type=int, help="each network's training length")
options = parser.parse_args()

if options.folder:
    data = load_dcase_seld(options.folder, array="mic")
    is_training = data.groups > 2  # the challenge keeps fold 2 for validation
    network = CRNNSELD(max_epochs=options.epochs)
else:
    data = make_soundscapes(mic_positions="tetrahedral")
    is_training = data.groups != 1
    small = {"filters": (8, 16, 32), "hidden_size": 32, "batch_size": 8, "learning_rate": 0.01}
    network = CRNNSELD(max_epochs=options.epochs or 20, **small)

# %%
# Fold 1 is the test set. With ``memory``, the conditions share features and source networks.
modules = [("cnn",), ("bgru",), ("cnn", "bgru")]
grid = [{"seld__transfer_from": [None]}] + [
    {"seld__transfer_from": [source], "seld__transfer_modules": modules}
    for source in ("sed", "sel")
]
with tempfile.TemporaryDirectory() as cache:
    features = make_union(
        MelBandEnergy(memory=cache), GCCPHAT(mic_positions="tetrahedral", memory=cache)
    )
    network.set_params(memory=cache, random_state=0)
    search = GridSearchCV(
        Pipeline([("features", features), ("seld", network)]),
        grid,
        scoring=seld_scorers(version="2020"),
        cv=[(np.flatnonzero(is_training), np.flatnonzero(data.groups == 1))],
        refit=False,
        error_score="raise",
    )
    search.fit(data.data, data.target)

# %%
paper = {
    "No transfer": [0.66, 0.527, 25.6, 0.592],
    "SED to SEL (CNN)": [0.64, 0.533, 24.2, 0.634],
    "SED to SEL (BGRU)": [0.65, 0.531, 16.2, 0.732],
    "SED to SEL (CNN & BGRU)": [0.64, 0.529, 15.5, 0.741],
    "SEL to SED (CNN)": [0.78, 0.352, 25.1, 0.614],
    "SEL to SED (BGRU)": [0.58, 0.554, 25.3, 0.603],
    "SEL to SED (CNN & BGRU)": [0.63, 0.501, 24.9, 0.609],
}
ours = np.abs([search.cv_results_[f"mean_test_{key}"] for key in seld_scorers()]).T
columns = pd.MultiIndex.from_product([["ours", "paper"], ["ER", "F", "LE", "LR"]])
print("The paper's scores are on the DCASE 2020 Task 3 development set.")
if options.folder:
    print(f"Ours are on fold 1 of {options.folder}; compare them only if that is the same data.")
else:
    print("Ours are on SYNTHETIC scenes, so don't compare the numbers.")
print(pd.DataFrame(np.hstack([ours, [*paper.values()]]), [*paper], columns).round(3).to_string())

TransferGridDisplay.from_cv_results(search.cv_results_, metric="neg_localization_error")
plt.show()
