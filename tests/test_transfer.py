import pickle

import numpy as np
import pytest
import torch
from helpers import same_weights, tiny
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from sklearn_sed import (
    CRNNSELD,
    GCCPHAT,
    CRNNDetector,
    Features,
    GMMEventDetector,
    MelBandEnergy,
    MultiLabelLSTMDetector,
    Recording,
)
from sklearn_sed.detectors.neural import _trainer
from sklearn_sed.exceptions import InputError, LeakageWarning
from sklearn_sed.features import Featurizer
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import seld_scorers

SUBSETS = [("cnn",), ("bgru",), ("cnn", "bgru")]


@pytest.fixture
def starts(monkeypatch):
    """A copy of each network as its training begins."""
    copies, train = [], _trainer.train

    def record(network, *args, **kwargs):
        copies.append(pickle.loads(pickle.dumps(network)))
        return train(network, *args, **kwargs)

    monkeypatch.setattr(_trainer, "train", record)
    return copies


def copied(source, target, names):
    return tuple(n for n in names if same_weights(source.get_submodule(n), target.get_submodule(n)))


def all_trained(start, end):
    return not any(map(torch.equal, start.parameters(), end.parameters()))


@pytest.mark.parametrize("modules", SUBSETS)
@pytest.mark.parametrize(("first", "second"), [("sed", "sel"), ("sel", "sed")])
def test_transfer_between_the_two_networks(first, second, modules, spatial, array_scenes, starts):
    X, y = spatial[:3], array_scenes.target[:3]
    model = tiny(CRNNSELD, transfer_from=first, transfer_modules=modules).fit(X, y)
    source, target = (getattr(model, f"{name}_module_") for name in (first, second))
    assert copied(source, starts[1], ("cnn", "bgru")) == modules
    assert all_trained(starts[1], target)
    assert same_weights(source, getattr(tiny(CRNNSELD).fit(X, y), f"{first}_module_"))


@pytest.mark.parametrize("form", ["bare", "frozen", "pipeline", "frozen pipeline", "loaded"])
def test_every_form_of_source(form, scenes, mel, starts, tmp_path):
    pipeline = make_pipeline(MelBandEnergy(), tiny(CRNNDetector, random_state=1))
    network = pipeline.fit(scenes.data[:2], scenes.target[:2])[-1].module_
    untouched = pickle.loads(pickle.dumps(network))
    save_model(pipeline, tmp_path / "model")
    source = {
        "bare": pipeline[-1],
        "frozen": FrozenEstimator(pipeline[-1]),
        "pipeline": pipeline,
        "frozen pipeline": FrozenEstimator(pipeline),
        "loaded": load_model(tmp_path / "model"),
    }[form]
    model = tiny(CRNNDetector, transfer_from=source).fit(mel[2:4], scenes.target[2:4])
    assert copied(network, starts[1], ("cnn", "bgru")) == ("cnn", "bgru")
    assert all_trained(starts[1], model.module_)
    assert same_weights(network, untouched)
    save_model(model, tmp_path / "second")
    assert same_weights(load_model(tmp_path / "second").module_, model.module_)


def test_transfer_between_detector_and_localizer(spatial, array_scenes, starts):
    X, y = spatial[:2], array_scenes.target[:2]
    detector = tiny(CRNNDetector).fit(X, y)
    localizer = tiny(CRNNSELD, transfer_from=detector, transfer_modules="cnn").fit(X, y)
    tiny(CRNNDetector, transfer_from=localizer).fit(X, y)
    tiny(CRNNSELD, transfer_from=localizer).fit(X, y)
    assert [copied(detector.module_, s, ("cnn", "bgru")) for s in starts[1:3]] == [("cnn",)] * 2
    sources = [localizer.sed_module_, localizer.sed_module_, localizer.sel_module_]
    for source, start in zip(sources, starts[3:], strict=True):
        assert copied(source, start, ("cnn", "bgru")) == ("cnn", "bgru")


@pytest.mark.parametrize("modules", [("shared",), ("heads",), None])
def test_lstm_heads_are_matched_by_label(modules, mfcc, starts):
    source = tiny(MultiLabelLSTMDetector, random_state=1).fit(
        mfcc[:1], [[(0, 1, "b"), (1, 2, "c")]]
    )
    model = tiny(MultiLabelLSTMDetector, transfer_from=source, transfer_modules=modules)
    model.fit(mfcc[1:2], [[(0, 1, "a"), (1, 2, "b"), (2, 3, "d")]])
    assert same_weights(source.module_.shared, starts[1].shared) == (modules != ("heads",))
    for old, new in zip(
        source.module_.heads.parameters(), starts[1].heads.parameters(), strict=True
    ):
        assert [torch.equal(old[0], row) for row in new] == [False, modules != ("shared",), False]
    assert all_trained(starts[1], model.module_)


@pytest.mark.parametrize("module", ["active", "background"])
def test_em_starts_from_the_sources_mixtures(module, gmm, mfcc, scenes):
    def means(detector, name, attribute="means_"):
        (stream,), mixture = detector.layout_.streams, getattr(detector, f"{name}_")["bird"]
        return getattr(mixture, attribute) * stream.scale.ravel() + stream.mean.ravel()

    before = means(gmm[-1], module)
    model = GMMEventDetector(4, transfer_from=gmm, transfer_modules=[module])
    model.fit(mfcc[12:], scenes.target[12:])
    np.testing.assert_allclose(means(model, module, "means_init"), before, atol=1e-3)
    other = model.background_ if module == "active" else model.active_
    assert other["bird"].means_init is None
    assert not np.allclose(means(model, module), before, atol=1e-3)
    np.testing.assert_array_equal(means(gmm[-1], module), before)


def test_unusable_sources(gmm, mel, mfcc, scenes):
    y = scenes.target[:2]
    source = tiny(CRNNDetector).fit(mel[:2], y)
    cases = {
        "FrozenEstimator": clone(tiny(CRNNDetector, transfer_from=source)),
        r"'bgru'.*\(12, \d+\) in the source and \(15, \d+\) here": tiny(
            CRNNDetector, hidden_size=5, transfer_from=source
        ),
        r"'active'.*\(60, 1\).*\(40, 1\)": GMMEventDetector(transfer_from=gmm),
        "must be None or a fitted CRNN": tiny(CRNNDetector, transfer_from=gmm),
        "transfer_modules must be among": tiny(CRNNDetector, transfer_modules=["gru"]),
    }
    for message, model in cases.items():
        with pytest.raises(InputError, match=message):
            model.fit(mel[:2], y)


def test_a_source_that_saw_the_test_recordings_warns(gmm, scenes):
    model = make_pipeline(gmm[0], GMMEventDetector(4, transfer_from=FrozenEstimator(gmm)))
    with pytest.warns(LeakageWarning, match="scene [02]"):
        cross_val_score(model, scenes.data[:4], scenes.target[:4], cv=2)
    model = clone(model).fit(scenes.data[10:14], scenes.target[10:14])
    model.predict(scenes.data[10:])  # its own and new recordings; a warning would be an error
    grandchild = make_pipeline(clone(gmm[0]), GMMEventDetector(4, transfer_from=model))
    grandchild.fit(scenes.data[14:], scenes.target[14:])
    with pytest.warns(LeakageWarning, match="renamed"):
        grandchild.predict([Recording(scenes.data[0].samples.copy(), 16_000, "renamed")])


def test_the_seven_conditions_cost_eight_trainer(array_scenes, tmp_path, starts, monkeypatch):
    computed, blocks = [], Featurizer._blocks

    def recorded(*arguments):
        computed.append(arguments)
        yield from blocks(*arguments)

    monkeypatch.setattr(Featurizer, "_blocks", recorded)

    def search(memory, thresholds):
        features = make_union(MelBandEnergy(memory=memory), GCCPHAT(memory=memory))
        pipeline = Pipeline([("features", features), ("seld", tiny(CRNNSELD, memory=memory))])
        grid = [
            {"seld__threshold": thresholds},
            {"seld__transfer_from": ["sed", "sel"], "seld__transfer_modules": SUBSETS},
        ]
        pipeline.set_params(seld__threshold=0.2)
        search = GridSearchCV(pipeline, grid, scoring=seld_scorers(), refit=False, cv=KFold(2))
        results = search.fit(array_scenes.data[:4], array_scenes.target[:4]).cv_results_
        return results["mean_test_neg_localization_error"][-7:].tolist()

    cached = search(tmp_path, [0.9, 0.5, 0.2])
    assert (len(starts), len(computed)) == (2 * 8, 4 * 2)
    assert search(None, [0.2]) == cached
    assert len(starts) == 2 * 8 + 2 * 14
    assert len(set(cached)) > 3


def test_the_network_cache_is_never_stale(mel, scenes, tmp_path, starts):
    X, y = mel[:2], scenes.target[:2]
    model = tiny(CRNNDetector, memory=tmp_path)
    first = clone(model).fit(X, y)
    assert clone(model).fit(X, y).history_ == first.history_
    louder = [Features(**{**vars(f), "values": f.values + 1}) for f in X[:, 0]]
    clone(model).fit(louder, y)
    clone(model).fit(X, [y[0][1:], y[1]])
    changes = [{"random_state": 1}, {"learning_rate": 0.1}, {"augment": False}, {"batch_size": 3}]
    for change in [*changes, {"transfer_from": first}]:
        clone(model).set_params(**change).fit(X, y)
    assert len(starts) == 8
    for path in tmp_path.rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:100])
    assert same_weights(clone(model).fit(X, y).module_, first.module_)
