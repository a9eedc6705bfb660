import copy

import pytest
from helpers import Small, run, same_weights, small_crnn, tiny, tones
from sklearn.pipeline import make_pipeline

from sklearn_sed import (
    CRNNSELD,
    CRNNDetector,
    Events,
    MelBandEnergy,
    MultiLabelLSTMDetector,
    NetworkDetector,
)
from sklearn_sed.exceptions import InputError, LeakageWarning
from sklearn_sed.io import load_model
from sklearn_sed.metrics import segment_f1_score


def test_a_warm_start_learns_new_labels_in_a_fraction_of_the_steps():
    audio, truth = tones({"call": (3000, 0.02), "other": (2400, 0.02)}, 12)
    X = MelBandEnergy(24).fit_transform(audio)
    confused = [[(e.onset, e.offset, "call") for e in events] for events in truth]
    y = [Events(e for e in events if e.label == "call") for events in truth]
    first = small_crnn(max_epochs=None, block_frames=32, batch_size=16).fit(X[:8], confused[:8])
    second = copy.deepcopy(first).set_params(warm_start=True).fit(X[:8], y[:8])
    before, after = (
        segment_f1_score(y[8:], d.predict(X[8:]), segment=0.1) for d in (first, second)
    )
    assert before < 0.8 < 0.9 < after
    whole = first._plan(first._corpus(X[:8], y[:8]))
    assert second.plan_.n_steps < whole.n_steps / 4 and "warm_start" in str(second.plan_)


@pytest.mark.parametrize(
    "detector",
    [
        tiny(CRNNSELD, n_networks=2),
        tiny(CRNNDetector, n_networks=2, latency=0.5),
        tiny(MultiLabelLSTMDetector),
        tiny(NetworkDetector, module=Small, n_networks=2),
    ],
)
def test_each_network_goes_on_from_its_own_weights(detector, spatial, array_scenes):
    X, y = spatial[:3], array_scenes.target[:3]
    first = copy.deepcopy(detector).fit(X, y)
    second = copy.deepcopy(first).set_params(warm_start=True, max_epochs=0, random_state=1)
    pairs = zip(first._jobs(), second.fit(X, y)._jobs(), strict=True)
    assert all(a.network is not b.network and same_weights(a.network, b.network) for a, b in pairs)


def test_what_a_warm_start_cannot_keep(scenes):
    X, y = scenes.data[:4], scenes.target[:4]
    model = make_pipeline(MelBandEnergy(8), tiny(CRNNDetector, warm_start=True)).fit(X, y)
    assert model[-1].plan_.warm_start is None
    with pytest.warns(LeakageWarning, match="before a warm start"):
        model.fit(X[:3], y[:3]).predict(X[3:])
    for changed in (
        copy.deepcopy(model).set_params(melbandenergy__fmax=3000).fit(X, y),
        copy.deepcopy(model).fit(X, [[*events, (0, 1, "new")] for events in y]),
    ):
        assert changed[-1].plan_.warm_start is None and "starts afresh" in str(changed[-1].plan_)
    with pytest.raises(InputError, match="sizes differ"):
        model.set_params(crnndetector__hidden_size=6).fit(X, y)


def test_the_command_trains_a_saved_model_further(corpus, model, tmp_path):
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    small = ["max_epochs=1", "filters=[4]", "hidden_size=4", "batch_size=2", "n_networks=1"]
    data = [corpus]
    run("train", *data, "-o", first, *[f"--set={setting}" for setting in small])
    run("train", *data, "-o", second, "--warm-start", first, "--set", "max_epochs=0")
    assert same_weights(load_model(first)[-1].module_, load_model(second)[-1].module_)
    data += ["-o", tmp_path / "third.safetensors", "--warm-start"]
    assert "needs a neural" in run("train", *data, model, status=1).output
    assert "Leave out" in run("train", *data, first, "--model", "lstm", status=1).output
