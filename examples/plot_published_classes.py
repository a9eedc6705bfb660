"""
Detection with no labels
========================

YAMNet knows 521 everyday sounds. ``PretrainedDetector`` times them with no training. Give the path
of a recording as an argument; without one, a synthetic scene is used. The first run downloads 4 MB.
"""

# %%
import argparse

import matplotlib.pyplot as plt
import numpy as np

from sklearn_sed import PretrainedDetector
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.exceptions import MissingFileError
from sklearn_sed.plot import EventDisplay

parser = argparse.ArgumentParser(description="Detect YAMNet's classes.")
parser.add_argument("recording", nargs="?")
path = parser.parse_args().recording
recording = path or make_soundscapes(1).data[0]
print(f"Listening to {path or 'a synthetic scene'}.")

# %%
# First ask which of all its classes it hears most, then show the events of those.
try:
    scores = PretrainedDetector("yamnet").predict_proba([recording])[0]
except MissingFileError as error:  # such as on a computer without a network
    print(error)
else:
    heard = [scores.classes[k] for k in np.argsort(-scores.values.max(axis=0))[:4]]
    detector = PretrainedDetector("yamnet", heard)
    print(detector.predict([recording])[0])
    EventDisplay.from_estimator(detector, recording)
    plt.show()
