"""A probe on a pretrained stream counts as far as it earns it."""

import numpy as np
import pytest
import soxr
from helpers import assert_same_events, same_scores, streamed, tones
from sklearn.base import clone

from sklearn_sed import ModelEmbedding, Recording, make_detector
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import segment_f1_score
from sklearn_sed.nn import default_cascade_level
from sklearn_sed.runtime import Stream

SMALL = {"filters": (8, 16), "hidden_size": 16, "batch_size": 8, "block_frames": 64}
calls, embedded = [], []


def spectrum(windows):
    embedded.append(len(windows))
    return np.log(
        1e-6 + np.abs(np.fft.rfft(windows))[:, 1:].reshape(len(windows), -1, 8).max(axis=2)
    )


def deaf(windows):
    calls.append(len(windows))
    return np.random.default_rng(int(abs(windows).sum())).normal(size=(len(windows), 8))


def detector(function, **params):
    pretrained = function and ModelEmbedding(
        function, sample_rate=16_000, window_duration=0.1, hop_duration=0.08
    )
    model = make_detector(pretrained=pretrained, random_state=0)
    model[-1].set_params(**SMALL, n_networks=1, max_epochs=12, learning_rate=0.02, **params)
    return model


@pytest.fixture(scope="module")
def data():
    """Two classes with the same low note. Only a high one, above the bands, tells them apart."""
    X, y = tones({"a": (5000, 0.03), "b": (7000, 0.03)}, 20, seconds=6, each=1)
    low, _ = tones({"a": (800, 0.03), "b": (800, 0.03)}, 20, seconds=6, each=1)
    return [type(a)(a.samples + b.samples, 16_000) for a, b in zip(X, low, strict=True)], y


@pytest.fixture(scope="module")
def joined(data):
    X, y = data
    return detector(spectrum).set_params(features__bands__fmax=2000).fit(X[:14], y[:14])


def test_the_probe_says_what_and_the_network_when(joined, data, tmp_path):
    (X, y), model = data, joined
    assert model[-1].plan_.pretrained_weight == 0.6
    assert segment_f1_score(y[14:], model.predict(X[14:]), segment=0.1) > 0.85
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model", trusted=[spectrum])
    assert same_scores(loaded.predict_proba(X[14:]), model.predict_proba(X[14:]))
    model = clone(model).set_params(detector__pretrained_weight=0).fit(X[:14], y[:14])
    assert segment_f1_score(y[14:], model.predict(X[14:]), segment=0.1) < 0.75


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_only_the_audio_near_events_is_embedded(rate, joined, data, tmp_path, rng):
    quiet = rng.normal(0, 0.004, 20 * 16_000)
    samples = np.hstack([quiet, data[0][14].samples, np.zeros(20_000), quiet, data[0][15].samples])
    X = [Recording(soxr.resample(samples, 16_000, rate), rate)]
    embedded.clear()
    (expected,), everything = joined[-1].predict_proba(joined[0].transform(X)), sum(embedded)
    events = joined[-1].decode(expected)
    assert len({round(event.onset) for event in events}) == 2
    weight = joined[-1].plan_.pretrained_weight
    lowest = default_cascade_level(joined[-1].module_, event_threshold=0.3)
    assert lowest == pytest.approx(0.15 ** (1 / (1 - weight)), abs=1e-3)

    save_model(joined, tmp_path / "model")
    for model in (joined, load_model(tmp_path / "model", trusted=[spectrum])):
        embedded.clear()
        np.testing.assert_allclose(model.predict_proba(X)[0].values, expected.values, atol=1e-3)
        assert 0 < sum(embedded) < 0.2 * everything
    embedded.clear()
    assert_same_events(streamed(Stream(joined, rate), X[0].samples, [5000]), events, 1e-3)
    assert 0 < sum(embedded) < 0.2 * everything

    model[-1].set_params(cascade_level=0)
    assert_same_events(model.predict(X)[0], events, 1e-3)


def test_a_useless_model_is_neither_run_nor_needed(data, tmp_path):
    X, y = data
    model, plain = (detector(function).fit(X[:14], y[:14]) for function in (deaf, None))
    assert model[-1].plan_.pretrained_weight == 0 and calls
    calls.clear()
    save_model(model, tmp_path / "model")
    for same in (model, load_model(tmp_path / "model")):
        assert same_scores(same.predict_proba(X[14:]), plain.predict_proba(X[14:]))
        stream = Stream(same, 16_000)
        assert len([*stream.push(X[14].samples), *stream.close()]) == len(
            plain.predict(X[14:15])[0]
        )
    assert not calls and "pretrained" in dict(clone(model)[0].transformer_list)
