"""
Your own features
=================

A subclass of ``Featurizer`` only computes. Reading, resampling, long files, the cache and
parallel work come with it, and it can join streams of other frame rates.
"""

# %%
# Frame ``k`` is centred on sample ``k * hop_length_``. This one measures how fast the loudness
# flutters, which takes half a second of audio.
import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import ShortTimeFFT
from sklearn.pipeline import make_pipeline, make_union

from sklearn_sed import FrameClassifierDetector, MFCCDelta
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.features import Featurizer
from sklearn_sed.plot import EventDisplay


class Flutter(Featurizer):
    def compute(self, samples, sample_rate):
        transform = ShortTimeFFT(np.hanning(sample_rate // 2), self.hop_length_, sample_rate)
        count = 1 + samples.shape[1] // self.hop_length_
        padded = np.pad(np.abs(samples[0]), (0, sample_rate))
        spectra = np.abs(transform.stft(padded, p0=0, p1=count)[:16].T) + 1e-9
        return np.log(spectra[:, 1:] / spectra[:, :1])  # a ratio, so that gain doesn't matter


data = make_soundscapes()
X, y = data.data, data.target
features = make_union(MFCCDelta(), Flutter(hop_duration=0.1, mono=True))
model = make_pipeline(features, FrameClassifierDetector(random_state=0)).fit(X[2:], y[2:])
print(f"F1 on two synthetic scenes: {model.score(X[:2], y[:2]):.2f}")

EventDisplay.from_estimator(model, X[0], y[0])
plt.show()
