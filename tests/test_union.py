import tracemalloc

import numpy as np
import pytest
import torch
from sklearn import pipeline
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sklearn_sed import (
    GCCPHAT,
    GMMEventDetector,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    Recording,
    SALSALite,
    SpatialCovariance,
    make_union,
)
from sklearn_sed._audio import _reading
from sklearn_sed._corpus import build_corpus
from sklearn_sed.exceptions import AudioError
from sklearn_sed.features import _base
from sklearn_sed.io import load_model, save_model


class Doubled(MelBandEnergy):
    def compute(self, samples, sample_rate):
        return 2 * super().compute(samples, sample_rate)


class Backwards(MelBandEnergy):
    def transform(self, X):
        return super().transform(X)[::-1]


GCC = GCCPHAT(mic_positions="tetrahedral")
UNIONS = {
    "arrays": [MelBandEnergy(), GCC, IntensityVector(), SALSALite(mic_positions="tetrahedral")],
    "covariance": [MelBandEnergy(mono=True), SpatialCovariance()],
    "reaches": [GCC, MFCCDelta(), MelBandEnergy(mono=True), MelBandEnergy(channel=2)],
    "frames": [MelBandEnergy(frame_duration=0.1), GCC, MelBandEnergy(90, fmax=500)],
    "clocks": [GCC, MFCCDelta(sample_rate=4000), MelBandEnergy(sample_rate=4000), MFCCDelta()],
    "subclasses": [MelBandEnergy(), Doubled(), GCC, Backwards(), "drop"],
}


def recordings(rng, *lengths):
    return [Recording(0.1 * rng.standard_normal((4, n)) + 0.05, 8000) for n in lengths]


@pytest.mark.parametrize("steps", UNIONS.values(), ids=UNIONS)
def test_the_features_are_those_of_scikit_learns_union(steps, rng, monkeypatch):
    monkeypatch.setattr(_reading, "BLOCK_VALUES", 40_000)
    monkeypatch.setattr(_base, "BLOCK_VALUES", 40_000)
    X = recordings(rng, 200_000, 100)
    expected = clone(pipeline.make_union(*steps)).fit(X).transform(X)
    found = clone(make_union(*steps)).fit_transform(X)
    assert found.shape == expected.shape
    for ours, theirs in zip(found.flat, expected.flat, strict=True):
        np.testing.assert_allclose(ours.values, theirs.values, atol=1e-3, strict=True)
        assert vars(ours) | {"values": None} == vars(theirs) | {"values": None}


def test_the_audio_is_read_and_transformed_once(rng, monkeypatch):
    X, reads, frames = recordings(rng, 16_000), [], []
    union = clone(make_union(*UNIONS["arrays"])).fit(X)
    read, rfft = _reading._native_blocks, torch.fft.rfft
    monkeypatch.setattr(_reading, "_native_blocks", lambda a: reads.append(a) or read(a))
    monkeypatch.setattr(torch.fft, "rfft", lambda x: frames.append(x.shape[1]) or rfft(x))
    n_frames = len(union.transform(X)[0, 0].values)
    assert len(reads) == 1 and n_frames <= sum(frames) < 1.1 * n_frames


def test_each_featurizer_keeps_its_checks_and_its_cache(rng, tmp_path):
    X = recordings(rng, 4000)
    union = make_union(MFCCDelta(), clone(GCC), MelBandEnergy(memory=tmp_path))
    with pytest.raises(NotFittedError):
        union.transform(X)
    assert union.fit_transform(X).shape == (1, 3)
    assert len(list(tmp_path.rglob("*.f32"))) == 1
    with pytest.raises(AudioError, match=r"2 channel.*one kind of microphone array"):
        union.transform([Recording(X[0].samples[:2], 8000)])


def test_a_saved_model_keeps_its_union(rng, tmp_path):
    X, y = recordings(rng, 16_000, 16_000), [[(0.5, 1.0, "a")]] * 2
    union = make_union(MelBandEnergy(8), clone(GCC))
    model = pipeline.make_pipeline(union, GMMEventDetector(1, random_state=0)).fit(X, y)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert type(loaded[0]) is type(union)
    np.testing.assert_allclose(loaded.predict_proba(X)[0].values, model.predict_proba(X)[0].values)


def test_reading_a_few_frames_of_a_union_copies_no_whole_stream(array_scenes):
    X = make_union(MelBandEnergy(), GCC).fit_transform(array_scenes.data[:2])
    reader = build_corpus(X, array_scenes.target[:2]).readers[0]
    tracemalloc.start()
    reader.take(0, np.arange(3))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X[0, 0].values.nbytes / 10
