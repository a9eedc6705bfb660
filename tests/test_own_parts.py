"""A user's own network and features."""

from functools import partial

import numpy as np
import pytest
import torch
from helpers import Small, same_scores, same_weights, tiny, tones
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union

from sklearn_sed import (
    CRNNDetector,
    FrameClassifierDetector,
    GMMEventDetector,
    MelBandEnergy,
    MultiLabelLSTMDetector,
    NetworkDetector,
    Recording,
)
from sklearn_sed.detectors.neural import _trainer
from sklearn_sed.exceptions import InputError, ModelFileError
from sklearn_sed.features import Featurizer, _base
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import event_f1_score

SHAPES = [(40, 1)]


class Peaks(Featurizer):
    """Coarse spectra of frames that are two hops long."""

    def compute(self, samples, sample_rate):
        hop = self.hop_length_
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples[0], hop), 2 * hop)[::hop]
        spectra = np.abs(np.fft.rfft(frames * np.hanning(2 * hop)))[:, :hop]
        return np.log(spectra.reshape(len(frames), 8, -1).max(axis=2) + 1e-6)


def test_a_users_network_learns_and_leaves_the_global_generator_alone(mel, scenes):
    state = torch.get_rng_state()
    detector = NetworkDetector(Small, max_epochs=20, learning_rate=0.01, random_state=0)
    assert detector.fit(mel[:12], scenes.target[:12]).score(mel[12:], scenes.target[12:]) > 0.8
    assert torch.equal(state, torch.get_rng_state())


def test_a_built_module_is_the_start_and_never_changes(mel, scenes):
    built = Small(SHAPES, 3)
    before = Small(SHAPES, 3)
    before.load_state_dict(built.state_dict())
    assert same_weights(
        tiny(NetworkDetector, module=built, max_epochs=0).fit(mel, scenes.target).module_, before
    )
    trained = tiny(NetworkDetector, module=built).fit(mel, scenes.target).module_
    assert same_weights(built, before) and not same_weights(trained, before)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Small(SHAPES, 5), r"returned \(2, 16, 5\).*\(2, 32, 3\)"),
        (torch.nn.Identity(), r"returned \(2, 1, 32, 40\).*\(2, 32, 3\)"),
        ("Small", "module must be"),
    ],
)
def test_a_wrong_module_shows_both_shapes(module, message, mel, scenes):
    with pytest.raises(InputError, match=message):
        tiny(NetworkDetector, module=module).fit(mel, scenes.target)


def test_transfer_by_submodule_name(mel, scenes):
    source = tiny(NetworkDetector, module=Small).fit(mel[:8], scenes.target[:8])

    def copied(y, **params):
        model = tiny(NetworkDetector, module=Small, transfer_from=FrozenEstimator(source), **params)
        network = model.set_params(max_epochs=0).fit(mel[8:], y).module_
        return [
            n
            for n in ("encoder", "out")
            if same_weights(getattr(network, n), getattr(source.module_, n))
        ]

    other_classes = [[(0, 1, "x"), (1, 2, "y"), (2, 3, "z")]] * 8
    assert copied(scenes.target[8:]) == ["encoder", "out"]
    assert copied(scenes.target[8:], transfer_modules=["out"]) == ["out"]
    assert copied(other_classes) == ["encoder"]
    with pytest.raises(InputError, match="encoder"):
        copied(other_classes, transfer_modules=["decoder"])


def test_the_cache_notices_other_code_and_settings(mel, scenes, tmp_path, monkeypatch):
    trainings, train = [], _trainer.train
    monkeypatch.setattr(_trainer, "train", lambda *a, **k: trainings.append(1) or train(*a, **k))

    class Edited(Small):
        def forward(self, *streams):
            return 2 * super().forward(*streams)

    for module, count in [(Small, 1), (Small, 1), (partial(Small, dilation=2), 2), (Edited, 3)]:
        tiny(NetworkDetector, module=module, memory=tmp_path).fit(mel[:2], scenes.target[:2])
        assert len(trainings) == count


@pytest.mark.parametrize("module", [Small, partial(Small, dilation=2), Small([(8, 1)], 3)])
def test_model_files_need_the_users_classes(module, scenes, tmp_path):
    model = make_pipeline(Peaks(), tiny(NetworkDetector, module=module))
    save_model(model.fit(scenes.data, scenes.target), tmp_path / "model")
    with pytest.raises(ModelFileError, match=r"trusted=\[Small\]"):
        load_model(tmp_path / "model", trusted=[Peaks])
    with pytest.raises(ModelFileError, match=r"trusted=\[Peaks\]"):
        load_model(tmp_path / "model", trusted=[Small])
    loaded = load_model(tmp_path / "model", trusted=[Peaks, Small])
    assert same_scores(loaded.predict_proba(scenes.data[:2]), model.predict_proba(scenes.data[:2]))


def test_a_module_that_computes_something_else_is_refused(mel, scenes, tmp_path):
    model = tiny(NetworkDetector, module=Small(SHAPES, 3, dilation=2)).fit(mel, scenes.target)
    save_model(model, tmp_path / "model")
    with pytest.raises(ModelFileError, match="computes something else"):
        load_model(tmp_path / "model", trusted=[Small])
    loaded = load_model(tmp_path / "model", trusted=[Small(SHAPES, 3, dilation=2)])
    assert same_scores(loaded.predict_proba(mel[:2]), model.predict_proba(mel[:2]))


def test_a_featurizer_gets_blocks_resampling_workers_and_a_cache(wav, tmp_path, monkeypatch):
    X = [wav(seconds=20, rate=11_025)]
    whole = Peaks(sample_rate=8000).fit_transform(X)[0, 0]
    assert (whole.shape, whole.frame_rate) == ((1001, 8, 1), 50)
    monkeypatch.setattr(_base, "BLOCK_VALUES", 1000)
    monkeypatch.setattr("sklearn_sed._audio._reading.BLOCK_VALUES", 9000)
    cached = Peaks(sample_rate=8000, context=0.05, memory=tmp_path / "cache")
    for _ in range(2):
        np.testing.assert_allclose(cached.fit_transform(X)[0, 0].values, whole.values, atol=1e-4)
    assert len(list(tmp_path.rglob("*.f32"))) == 1
    compute = Peaks.compute
    monkeypatch.setattr(Peaks, "compute", lambda *arguments: compute(*arguments) + 1)
    np.testing.assert_allclose(cached.fit_transform(X)[0, 0].values, whole.values + 1, atol=1e-4)


def test_a_featurizer_with_the_wrong_clock_is_refused():
    class Halved(Peaks):
        def compute(self, samples, sample_rate):
            return super().compute(samples, sample_rate)[::2]

    with pytest.raises(InputError, match=r"shape \(26, 8\).*\(51, bins\)"):
        Halved().fit_transform([Recording(np.zeros(8000), 8000)])


@pytest.mark.parametrize(
    "detector",
    [
        GMMEventDetector(2, random_state=0),
        FrameClassifierDetector(),
        tiny(CRNNDetector, filters=(8, 16), hidden_size=16, max_epochs=15, learning_rate=0.02),
        tiny(MultiLabelLSTMDetector, hidden_size=16, max_epochs=25, learning_rate=0.02),
    ],
    ids=lambda detector: type(detector).__name__,
)
def test_streams_of_different_rates_work_together(detector):
    X, y = tones({"a": (5000, 0.05), "b": (7000, 0.05)}, length=0.6)
    # Only the slow stream reaches the tones, and only the fast one sets the clock.
    union = make_union(Peaks(hop_duration=0.08), MelBandEnergy(4, fmax=2000))
    model = make_pipeline(union, detector).fit(X[:6], y[:6])
    assert model.predict_proba(X[6:])[0].frame_rate == 50
    assert event_f1_score(y[6:], model.predict(X[6:])) > 0.85
