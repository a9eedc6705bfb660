"""A pretrained stream is trusted as far as it earns it."""

import numpy as np
import pytest
from helpers import small_crnn
from sklearn.pipeline import make_pipeline, make_union

from sklearn_sed import MelBandEnergy, ModelEmbedding
from sklearn_sed.detectors.neural._pretrained import SHARES, choose_share


def spectrum(windows):
    return np.log(1e-6 + np.abs(np.fft.rfft(windows)))


def deaf(windows):
    return np.random.default_rng(0).normal(size=(len(windows), 8))


@pytest.mark.parametrize(
    ("f1", "low", "high"),
    [
        ([0.8, 0.85, 0.8], 0.45, 0.55),
        ([0.8, 0.8, 0.77], 0.2, 0.4),  # as good alone: a small sample may have missed the gain
        ([0.8, 0.8, 0.2], 0, 0),  # useless: it would only dilute
        ([0.3, 0.6, 0.9], 0.9, 1),
    ],
)
def test_the_share_follows_the_held_out_scores(f1, low, high):
    assert low <= choose_share(np.interp(SHARES, [0, 0.5, 1], f1)) <= high


@pytest.mark.parametrize(
    ("bands", "function"), [({}, deaf), ({"n_mels": 2, "fmin": 7800}, spectrum)]
)
def test_the_stream_that_hears_carries_the_model(bands, function, scenes):
    embedding = ModelEmbedding(
        function, sample_rate=16_000, window_duration=0.02, hop_duration=0.02
    )
    model = make_pipeline(make_union(MelBandEnergy(**bands), embedding), small_crnn())
    model.fit(scenes.data[:12], scenes.target[:12])
    share = model[-1].module_.config["shares"][-1]
    assert (share > 0.5) == (function is spectrum)
    assert model.score(scenes.data[12:], scenes.target[12:]) > 0.8
